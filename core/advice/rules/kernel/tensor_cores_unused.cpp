#include "core/advice/rules.h"
#include "core/base/text.h"
#include "core/base/units.h"

#include <fmt/core.h>

namespace wg {
namespace {

/// cuBLAS, cuDNN and CUTLASS name their kernels for the units that they use.
bool isPlainLibraryProduct(const std::string& name)
{
    const auto hasAny = [&](std::initializer_list<const char*> marks) {
        return std::ranges::any_of(marks, [&](const char* mark) { return contains(name, mark); });
    };
    return hasAny({"sgemm", "scudnn", "_ffma"}) && !hasAny({"tf32", "tensorop", "s1688", "s16816"});
}

/// A loop that does little but add products of shared operands to running sums. One that mostly loads its operands
/// lacks reuse, which faster arithmetic does not give it.
bool looksLikeProduct(const InstructionMix& mix)
{
    const double operands = mix[Operation::Shared].issued;
    return mix.products >= 0.5 && mix.products >= 0.9 * mix[Operation::Fp32].issued && operands >= mix.products / 32 &&
           mix[Operation::Barrier].issued > 0;
}

/// The most precise type in which the tensor cores are at least twice as fast as plain FP32.
struct Offer {
    TensorType type;
    std::string name;
    double advantage;
};

std::optional<Offer> offerOf(const Chip& chip)
{
    for (const auto& [type, name] :
         {std::pair{TensorType::Tf32, "TF32"}, {TensorType::Bf16, "BF16"}, {TensorType::Fp16, "FP16"}}) {
        if (chip.tensorAdvantage(type) >= 2)
            return Offer{type, name, chip.tensorAdvantage(type)};
    }
    return std::nullopt;
}

/// For a GPU on which TF32 gains nothing.
std::string halfPrecisionFix(const KernelFacts& kernel, const Offer& offer)
{
    return kernel.fix(
        fmt::format("Call cuBLAS or CUTLASS for this product, or use the tensor cores through wmma or mma.sync (tl.dot "
                    "in Triton), if {} inputs are precise enough.",
                    offer.name),
        fmt::format("Run the model under torch.autocast(\"cuda\", torch.{}).",
                    offer.type == TensorType::Bf16 ? "bfloat16" : "float16"),
        fmt::format("Pass {} matrices, if that is precise enough.", offer.name));
}

} // namespace

std::optional<KernelFinding> tensorCoresUnused(const KernelFacts& kernel)
{
    const bool byName = kernel.isLibrary && isPlainLibraryProduct(kernel.evidence.run[kernel.kernel.name]);
    const bool byCode = kernel.mix && looksLikeProduct(*kernel.mix);
    const std::optional<Offer> offer = kernel.chip ? offerOf(*kernel.chip) : std::nullopt;
    if ((kernel.chip ? !offer : kernel.device.computeMajor < 8) || kernel.usesTensorCores() || (!byName && !byCode))
        return std::nullopt;

    Finding finding{
        .rule = "tensor-cores-unused",
        .title = fmt::format("{} multiplies matrices without the tensor cores", kernel.name),
        .evidence = byCode ? fmt::format("{} of its instructions add a product to a running sum, and none is a tensor "
                                         "instruction.",
                                         formatPercent(kernel.mix->products))
                           : "It is the library's kernel for plain FP32 arithmetic.",
        .fix = kernel.fix("Call cuBLAS or CUTLASS for this product, or use the tensor cores through wmma or mma.sync "
                          "(tl.dot in Triton), if TF32, BF16 or FP16 inputs are precise enough.",
                          "Call torch.set_float32_matmul_precision(\"high\") to allow TF32, or run the model under "
                          "torch.autocast(\"cuda\", torch.bfloat16).",
                          "Allow TF32 (cublasSetMathMode with CUBLAS_TF32_TENSOR_OP_MATH, or "
                          "CUBLAS_COMPUTE_32F_FAST_TF32), or pass BF16 or FP16 matrices.")};
    kernel.placeAt(finding, Operation::Fp32);
    if (!offer)
        return KernelFinding{.finding = std::move(finding)};

    const bool isTf32 = offer->type == TensorType::Tf32;
    finding.evidence += fmt::format(" This GPU's tensor cores are {} times as fast in {}{}.", offer->advantage,
                                    offer->name, isTf32 ? ", and twice that in BF16" : "");
    if (!isTf32)
        finding.fix = halfPrecisionFix(kernel, *offer);
    finding.bars = {{"Peak of plain FP32", 1 / offer->advantage, "1×", true},
                    {"Peak of " + offer->name, 1, fmt::format("{}×", offer->advantage)}};
    return KernelFinding{.finding = std::move(finding),
                         .left = kernel.leftWith({1 / offer->advantage, kernel.load.dram})};
}

} // namespace wg
