#include "core/format/names/named_metrics.h"

#include "core/base/text.h"

#include <algorithm>
#include <array>

namespace wg {
namespace {

constexpr auto sets = std::to_array<MetricSet>({
    {"speed_of_light", "Speed of light"},
    {"memory", "Memory"},
    {"compute", "Compute"},
    {"occupancy", "Occupancy"},
    {"control_flow", "Control flow"},
    {"roofline", "Roofline"},
    {"full", "Full"},
});

constexpr auto metrics = std::to_array<NamedMetric>({
    {"duration", "speed_of_light roofline", "Duration", "ns", "gpu__time_duration.sum",
     "The time of the launch in one pass."},
    {"compute_throughput", "speed_of_light", "Compute", "%", "sm__throughput.avg.pct_of_peak_sustained_elapsed",
     "The busiest part of the SMs, as a share of its peak."},
    {"memory_throughput", "speed_of_light", "Memory", "%",
     "gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed",
     "The busiest part of the memory system, as a share of its peak."},
    {"l1_throughput", "speed_of_light", "L1 and shared", "%", "l1tex__throughput.avg.pct_of_peak_sustained_elapsed",
     "The busiest part of the L1 cache and shared memory, as a share of its peak."},
    {"l2_throughput", "speed_of_light", "L2", "%", "lts__throughput.avg.pct_of_peak_sustained_elapsed",
     "The busiest part of the L2 cache, as a share of its peak."},
    {"dram_throughput", "speed_of_light", "DRAM", "%",
     "gpu__dram_throughput.avg.pct_of_peak_sustained_elapsed|dram__throughput.avg.pct_of_peak_sustained_elapsed",
     "Traffic to device memory, as a share of its peak bandwidth."},
    {"sm_clock", "speed_of_light roofline", "SM clock", "Hz", "sm__cycles_elapsed.avg.per_second",
     "The clock at which the launch ran. Warpglass does not lock it."},
    {"dram_read_bytes", "memory roofline", "DRAM read", "B", "dram__bytes_read.sum|dram__bytes_op_read.sum",
     "Bytes read from device memory."},
    {"dram_write_bytes", "memory roofline", "DRAM written", "B", "dram__bytes_write.sum|dram__bytes_op_write.sum",
     "Bytes written to device memory."},
    {"dram_read_throughput", "memory", "DRAM read rate", "B/s",
     "dram__bytes_read.sum.per_second|dram__bytes_op_read.sum.per_second",
     "Bytes read from device memory each second."},
    {"dram_write_throughput", "memory", "DRAM write rate", "B/s",
     "dram__bytes_write.sum.per_second|dram__bytes_op_write.sum.per_second",
     "Bytes written to device memory each second."},
    {"l2_read_bytes", "memory", "L2 read", "B", "lts__t_sectors_srcunit_tex_op_read.sum",
     "Bytes that the L1 caches read from L2.", 32},
    {"l2_write_bytes", "memory", "L2 written", "B", "lts__t_sectors_srcunit_tex_op_write.sum",
     "Bytes that the L1 caches wrote to L2.", 32},
    {"l2_hit_rate", "memory", "L2 hit rate", "%", "lts__t_sector_hit_rate.pct",
     "The share of all sectors asked of L2 that it held."},
    {"l2_l1_read_hit_rate", "memory", "L2 hit rate of L1 reads", "%",
     "lts__t_sectors_srcunit_tex_op_read_lookup_hit.sum", "The share of the L1 caches' reads that L2 held.", 100,
     "lts__t_sectors_srcunit_tex_op_read.sum"},
    {"l1_hit_rate", "memory", "L1 hit rate", "%", "l1tex__t_sector_hit_rate.pct",
     "The share of all sectors asked of L1 that it held."},
    {"l1_cache_global_hit_rate", "memory", "L1 hit rate of global loads", "%",
     "l1tex__t_sectors_pipe_lsu_mem_global_op_ld_lookup_hit.sum",
     "The share of the sectors of global loads that L1 held.", 100, "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum"},
    {"global_load_bytes", "memory", "Global loads", "B", "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum",
     "Bytes in the 32-byte sectors that global loads touched.", 32},
    {"global_store_bytes", "memory", "Global stores", "B", "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum",
     "Bytes in the 32-byte sectors that global stores touched.", 32},
    {"local_load_bytes", "memory", "Local loads", "B", "l1tex__t_sectors_pipe_lsu_mem_local_op_ld.sum",
     "Bytes read from local memory: spilled registers, and arrays indexed at run time.", 32},
    {"local_store_bytes", "memory", "Local stores", "B", "l1tex__t_sectors_pipe_lsu_mem_local_op_st.sum",
     "Bytes written to local memory.", 32},
    {"sectors_per_load", "memory", "Sectors a global load", "", "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum",
     "Sectors that one warp's load touches: 4 for consecutive floats, 32 when every thread has its own.", 1,
     "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum"},
    {"sectors_per_store", "memory", "Sectors a global store", "", "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum",
     "Sectors that one warp's store touches.", 1, "l1tex__t_requests_pipe_lsu_mem_global_op_st.sum"},
    {"gld_efficiency", "memory", "Global load efficiency", "%",
     "smsp__sass_average_data_bytes_per_sector_mem_global_op_ld.pct",
     "The share of the loaded sectors that threads asked for. Low means uncoalesced."},
    {"gst_efficiency", "memory", "Global store efficiency", "%",
     "smsp__sass_average_data_bytes_per_sector_mem_global_op_st.pct",
     "The share of the stored sectors that threads wrote. Low means uncoalesced."},
    {"shared_efficiency", "memory", "Shared memory efficiency", "%",
     "smsp__sass_average_data_bytes_per_wavefront_mem_shared.pct",
     "The share of shared memory's width that each access used. Low means bank conflicts."},
    {"shared_wavefronts", "memory", "Shared memory wavefronts", "", "l1tex__data_pipe_lsu_wavefronts_mem_shared.sum",
     "Passes through shared memory, of up to 128 bytes each."},
    {"shared_bank_conflicts", "memory", "Bank conflicts", "", "l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum",
     "Extra passes through shared memory because threads met in one bank."},
    {"instructions", "compute", "Instructions", "", "smsp__inst_executed.sum",
     "Instructions executed, counted once for a warp."},
    {"ipc", "compute", "IPC", "", "sm__inst_executed.avg.per_cycle_active",
     "Instructions in an active cycle of one SM, as in nvprof. The peak is 4."},
    {"ipc_per_scheduler", "compute", "IPC of a scheduler", "", "smsp__inst_executed.avg.per_cycle_active",
     "Instructions in an active cycle of one of an SM's four schedulers. Above 0.8 is high, under 0.4 low."},
    {"fma_pipe", "compute", "FMA pipe", "%", "sm__pipe_fma_cycles_active.avg.pct_of_peak_sustained_active",
     "How busy the FP32 multiply-add units were."},
    {"alu_pipe", "compute", "ALU pipe", "%", "sm__pipe_alu_cycles_active.avg.pct_of_peak_sustained_active",
     "How busy the integer and logic units were."},
    {"fp64_pipe", "compute", "FP64 pipe", "%", "sm__pipe_fp64_cycles_active.avg.pct_of_peak_sustained_active",
     "How busy the double-precision units were."},
    {"tensor_pipe", "compute", "Tensor pipe", "%", "sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_active",
     "How busy the tensor cores were."},
    {"special_pipe", "compute", "Special function pipe", "%",
     "sm__inst_executed_pipe_xu.avg.pct_of_peak_sustained_active",
     "How busy the units for roots, exponentials and conversions were."},
    {"load_store_pipe", "compute", "Load and store pipe", "%",
     "sm__inst_executed_pipe_lsu.avg.pct_of_peak_sustained_active",
     "How busy the unit that issues memory instructions was."},
    {"achieved_occupancy", "occupancy", "Achieved occupancy", "%", "sm__warps_active.avg.pct_of_peak_sustained_active",
     "Resident warps on an active SM, as a share of its maximum."},
    {"sm_efficiency", "occupancy", "SM efficiency", "%", "smsp__cycles_active.avg.pct_of_peak_sustained_elapsed",
     "The share of the time in which a scheduler had at least one warp."},
    {"eligible_warps", "occupancy", "Eligible warps", "", "smsp__warps_eligible.avg.per_cycle_active",
     "Warps that a scheduler could choose from in a cycle. Under 1, it often has none."},
    {"warp_execution_efficiency", "control_flow", "Warp execution efficiency", "%", "smsp__thread_inst_executed.sum",
     "The share of a warp's threads that were active for an instruction.", 100.0 / 32, "smsp__inst_executed.sum"},
    {"warp_nonpred_execution_efficiency", "control_flow", "Warp efficiency after predicates", "%",
     "smsp__thread_inst_executed_pred_on.sum", "The share of a warp's threads that were active and not predicated off.",
     100.0 / 32, "smsp__inst_executed.sum"},
    {"branch_efficiency", "control_flow", "Branch efficiency", "%",
     "smsp__sass_average_branch_targets_threads_uniform.pct",
     "The share of branches at which all threads of the warp went one way."},
    {"divergent_branch", "control_flow", "Divergent branches", "", "smsp__sass_branch_targets_threads_divergent.sum",
     "Branches at which the threads of a warp parted."},
    {"dram_peak_bytes_per_cycle", "roofline", "Peak DRAM bytes a cycle", "", "dram__bytes.sum.peak_sustained",
     "What device memory can move in one of its cycles."},
    {"dram_clock", "roofline", "DRAM clock", "Hz", "dram__cycles_elapsed.avg.per_second",
     "The clock of device memory during the launch."},
    {"l2_bytes", "roofline", "L2 to the SMs", "B", "lts__lts2xbar_cycles_active.sum",
     "Bytes that L2 sent towards the SMs.", 32},
    {"l2_peak_bytes_per_cycle", "roofline", "Peak L2 bytes a cycle", "",
     "lts__lts2xbar_cycles_active.sum.peak_sustained", "What L2 can send in one of its cycles.", 32},
    {"l2_clock", "roofline", "L2 clock", "Hz", "lts__cycles_elapsed.avg.per_second",
     "The clock of L2 during the launch."},
    {"l1_bytes", "roofline", "L1 to registers", "B", "l1tex__lsu_writeback_active.sum",
     "The width of the path from L1 and shared memory to the registers, for each cycle in which it was used.", 128},
    {"l1_peak_bytes_per_cycle", "roofline", "Peak L1 bytes a cycle", "",
     "l1tex__lsu_writeback_active.sum.peak_sustained",
     "What L1 and shared memory can deliver in one cycle of the SMs, for the whole GPU.", 128},
    {"fp32_add", "roofline", "FP32 additions", "", "sm__sass_thread_inst_executed_op_fadd_pred_on.sum",
     "Counted for each thread."},
    {"fp32_mul", "roofline", "FP32 multiplications", "", "sm__sass_thread_inst_executed_op_fmul_pred_on.sum",
     "Counted for each thread."},
    {"fp32_fma", "roofline", "FP32 multiply-adds", "", "sm__sass_thread_inst_executed_op_ffma_pred_on.sum",
     "Counted for each thread; each is two operations."},
    {"fp32_add_packed", "roofline", "Packed FP32 additions", "", "sm__sass_thread_inst_executed_op_fadd2_pred_on.sum",
     "Counted for each thread; each is two operations."},
    {"fp32_mul_packed", "roofline", "Packed FP32 multiplications", "",
     "sm__sass_thread_inst_executed_op_fmul2_pred_on.sum", "Counted for each thread; each is two operations."},
    {"fp32_fma_packed", "roofline", "Packed FP32 multiply-adds", "",
     "sm__sass_thread_inst_executed_op_ffma2_pred_on.sum", "Counted for each thread; each is four operations."},
    {"fp32_peak_per_cycle", "roofline", "Peak FP32 operations a cycle", "",
     "sm__sass_thread_inst_executed_op_ffma_pred_on.sum.peak_sustained", "For the whole GPU.", 2},
    {"fp64_add", "roofline", "FP64 additions", "", "sm__sass_thread_inst_executed_op_dadd_pred_on.sum",
     "Counted for each thread."},
    {"fp64_mul", "roofline", "FP64 multiplications", "", "sm__sass_thread_inst_executed_op_dmul_pred_on.sum",
     "Counted for each thread."},
    {"fp64_fma", "roofline", "FP64 multiply-adds", "", "sm__sass_thread_inst_executed_op_dfma_pred_on.sum",
     "Counted for each thread; each is two operations."},
    {"fp64_peak_per_cycle", "roofline", "Peak FP64 operations a cycle", "",
     "sm__sass_thread_inst_executed_op_dfma_pred_on.sum.peak_sustained", "For the whole GPU.", 2},
    {"tensor_fp16", "roofline", "Tensor FP16 operations", "",
     "sm__ops_path_tensor_src_fp16.sum|sm__ops_path_tensor_src_fp16_dst_fp32.sum|sm__ops_path_tensor_src_fp16_bf16_"
     "tf32_dst_fp32.sum",
     "Operations done by the tensor cores."},
    {"tensor_fp16_peak_per_cycle", "roofline", "Peak tensor FP16 operations a cycle", "",
     "sm__ops_path_tensor_src_fp16_sparsity_off.sum.peak_sustained|sm__ops_path_tensor_src_fp16.sum.peak_sustained|sm__"
     "ops_path_tensor_src_fp16_dst_fp32_sparsity_off.sum.peak_sustained|sm__ops_path_tensor_src_fp16_dst_fp32.sum.peak_"
     "sustained|sm__ops_path_tensor_src_fp16_bf16_tf32_dst_fp32_sparsity_off.sum.peak_sustained|sm__ops_path_tensor_"
     "src_fp16_bf16_tf32_dst_fp32.sum.peak_sustained",
     "For the whole GPU, on dense matrices."},
    {"tensor_fp16_sums", "roofline", "Tensor FP16 operations with FP16 sums", "",
     "sm__ops_path_tensor_src_fp16_dst_fp16.sum",
     "Operations done by the tensor cores. Hopper counts them with the other FP16 operations."},
    {"tensor_fp16_sums_peak_per_cycle", "roofline", "Peak tensor FP16 operations a cycle with FP16 sums", "",
     "sm__ops_path_tensor_src_fp16_dst_fp16.sum.peak_sustained", "For the whole GPU, on dense matrices."},
    {"tensor_bf16", "roofline", "Tensor BF16 operations", "", "sm__ops_path_tensor_src_bf16_dst_fp32.sum",
     "Operations done by the tensor cores."},
    {"tensor_bf16_peak_per_cycle", "roofline", "Peak tensor BF16 operations a cycle", "",
     "sm__ops_path_tensor_src_bf16_dst_fp32_sparsity_off.sum.peak_sustained|sm__ops_path_tensor_src_bf16_dst_fp32.sum."
     "peak_sustained",
     "For the whole GPU, on dense matrices."},
    {"tensor_tf32", "roofline", "Tensor TF32 operations", "", "sm__ops_path_tensor_src_tf32_dst_fp32.sum",
     "Operations done by the tensor cores."},
    {"tensor_tf32_peak_per_cycle", "roofline", "Peak tensor TF32 operations a cycle", "",
     "sm__ops_path_tensor_src_tf32_dst_fp32_sparsity_off.sum.peak_sustained|sm__ops_path_tensor_src_tf32_dst_fp32.sum."
     "peak_sustained",
     "For the whole GPU, on dense matrices."},
    {"tensor_fp8", "roofline", "Tensor FP8 operations", "",
     "sm__ops_path_tensor_src_fp8.sum|sm__ops_path_tensor_src_fp8_dst_fp32.sum|sm__ops_path_tensor_src_fp4_fp6_fp8_dst_"
     "fp32.sum",
     "Operations done by the tensor cores."},
    {"tensor_fp8_peak_per_cycle", "roofline", "Peak tensor FP8 operations a cycle", "",
     "sm__ops_path_tensor_src_fp8_sparsity_off.sum.peak_sustained|sm__ops_path_tensor_src_fp8.sum.peak_sustained|sm__"
     "ops_path_tensor_src_fp8_dst_fp32_sparsity_off.sum.peak_sustained|sm__ops_path_tensor_src_fp8_dst_fp32.sum.peak_"
     "sustained|sm__ops_path_tensor_src_fp4_fp6_fp8_dst_fp32_sparsity_off.sum.peak_sustained|sm__ops_path_tensor_src_"
     "fp4_fp6_fp8_dst_fp32.sum.peak_sustained",
     "For the whole GPU, on dense matrices."},
    {"tensor_fp4", "roofline", "Tensor FP4 operations", "", "sm__ops_path_tensor_src_fp4_dst_fp32.sum",
     "Operations done by the tensor cores."},
    {"tensor_fp4_peak_per_cycle", "roofline", "Peak tensor FP4 operations a cycle", "",
     "sm__ops_path_tensor_src_fp4_dst_fp32.sum.peak_sustained", "For the whole GPU, on dense matrices."},
    {"tensor_int8", "roofline", "Tensor INT8 operations", "", "sm__ops_path_tensor_src_int8.sum",
     "Operations done by the tensor cores."},
    {"tensor_int8_peak_per_cycle", "roofline", "Peak tensor INT8 operations a cycle", "",
     "sm__ops_path_tensor_src_int8_sparsity_off.sum.peak_sustained|sm__ops_path_tensor_src_int8.sum.peak_sustained",
     "For the whole GPU, on dense matrices."},
    {"tensor_fp64", "roofline", "Tensor FP64 operations", "", "sm__ops_path_tensor_src_fp64.sum",
     "Operations done by the tensor cores."},
    {"tensor_fp64_peak_per_cycle", "roofline", "Peak tensor FP64 operations a cycle", "",
     "sm__ops_path_tensor_src_fp64_sparsity_off.sum.peak_sustained|sm__ops_path_tensor_src_fp64.sum.peak_sustained",
     "For the whole GPU, on dense matrices."},
});

} // namespace

std::span<const MetricSet> metricSets()
{
    return sets;
}

std::span<const NamedMetric> namedMetrics()
{
    return metrics;
}

const MetricSet* findMetricSet(std::string_view name)
{
    const auto sameLetter = [](char typed, char wanted) {
        return (typed == '-' || typed == ' ' ? '_' : typed) == wanted;
    };
    for (const MetricSet& set : sets) {
        if (std::equal(name.begin(), name.end(), set.name.begin(), set.name.end(), sameLetter))
            return &set;
    }
    return nullptr;
}

const NamedMetric* findNamedMetric(std::string_view name)
{
    const auto found =
        std::find_if(metrics.begin(), metrics.end(), [&](const NamedMetric& m) { return m.name == name; });
    return found == metrics.end() ? nullptr : &*found;
}

bool isInSet(const NamedMetric& metric, const MetricSet& set)
{
    return set.name == "full" || contains(metric.sets, set.name);
}

} // namespace wg
