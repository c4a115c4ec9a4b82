#include "core/advice/advice.h"
#include "core/analysis/counters/kernel_limits.h"
#include "core/model/hardware.h"
#include "tests/support/text_run.h"

#include <gmock/gmock.h>

namespace wg {
namespace {

using testing::HasSubstr;
using testing::Not;

Hardware hardwareOf(const std::string& text)
{
    return Hardware::of(*test::runFromText(text), DeviceId(0));
}

std::vector<Finding> adviceOnPlainProduct(const std::string& chip)
{
    const RunPtr run =
        test::runFromText("chip " + chip + "\nkernel ampere_sgemm 0 1ms repeat=100 every=1ms grid=100000");
    return advise(Model::of(*run)).findings;
}

/// With the hardware's own peak, which is that of sparse matrices on an H100.
std::optional<Roofline> bf16Roofline(const std::string& chip)
{
    return roofline(metricTable(*test::runFromText(
        "chip " + chip +
        "\nkernel k 0 1ms\nmeasure k 0 gpu__time_duration.sum=1e6 sm__cycles_elapsed.avg.per_second=1e9 "
        "dram__bytes_read.sum=1e6 dram__bytes.sum.peak_sustained=1000 dram__cycles_elapsed.avg.per_second=1e9 "
        "sm__ops_path_tensor_src_bf16_dst_fp32.sum=486604800000 "
        "sm__ops_path_tensor_src_bf16_dst_fp32_sparsity_off.sum.peak_sustained=1081344")));
}

TEST(Hardware, ATensorRoofIsTheDenseOneAndAnUnknownChipHasNone)
{
    EXPECT_DOUBLE_EQ(bf16Roofline("90 H100").value().points.at(0).shareOfRoof, 0.9);
    EXPECT_FALSE(bf16Roofline("107 Future"));
}

TEST(Hardware, ClocksAndTheLinkAreThoseOfTheRun)
{
    const std::string work = "kernel k 1s 2s\n";
    const Hardware measured = hardwareOf(work + R"(
        point nvml.sm_clock 0 1980e6
        point nvml.sm_clock 1200ms 1400e6
        point nvml.sm_clock 3s 345e6
        point nvml.pcie_speed 0 2e9
        point nvml.pcie_speed 1s 16e9)");
    EXPECT_EQ(measured.gpu.smClockKhz, 1'400'000);
    EXPECT_TRUE(measured.isLinkMeasured);
    EXPECT_NEAR(measured.linkBytesPerNs.value(), 12.8, 0.01);

    EXPECT_EQ(hardwareOf("kernel k 0 5ms\npoint nvml.sm_clock 0 345e6").gpu.smClockKhz, 1'980'000);
    EXPECT_FALSE(hardwareOf(work).isLinkMeasured);
    EXPECT_EQ(hardwareOf("chip 107 Future\n" + work).linkBytesPerNs, std::nullopt);
}

TEST(Hardware, CardsWithSlowerTensorCoresAreKnownByName)
{
    for (const auto& [card, advantage] :
         {std::pair{"75 T400", 0}, {"89 L40", 2}, {"89 L40S", 4}, {"90 H20", 4}, {"90 H200", 16}})
        EXPECT_EQ(
            hardwareOf(std::string("chip ") + card + "\nkernel k 0 1ms").chip.value().tensorAdvantage(TensorType::Fp16),
            advantage)
            << card;
}

TEST(Hardware, EachChipIsOfferedWhatItsTensorCoresHave)
{
    for (const auto& [chip, offer] : {std::pair{"75 T4", "8 times as fast in FP16"},
                                      {"80 A100", "8 times as fast in TF32"},
                                      {"86 A40", "2 times as fast in TF32"},
                                      {"89 GeForce", "2 times as fast in BF16"},
                                      {"103 B300", "16 times as fast in TF32"},
                                      {"120 GeForce", "2 times as fast in BF16"}}) {
        const Finding finding = adviceOnPlainProduct(chip).at(0);
        EXPECT_THAT(finding.evidence, HasSubstr(offer)) << chip;
        EXPECT_GT(finding.savingNs, 0) << chip;
    }
    EXPECT_THAT(adviceOnPlainProduct("89 GeForce").at(0).fix, Not(HasSubstr("TF32")));

    const Finding unknown = adviceOnPlainProduct("107 Future").at(0);
    EXPECT_THAT(unknown.evidence, Not(HasSubstr("times as fast")));
    EXPECT_EQ(unknown.savingNs, std::nullopt);
}

} // namespace
} // namespace wg
