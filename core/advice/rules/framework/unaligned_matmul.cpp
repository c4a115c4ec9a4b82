#include "core/advice/faster_kernels.h"
#include "core/advice/rules.h"
#include "core/base/text.h"
#include "core/base/units.h"

#include <cmath>
#include <fmt/format.h>

namespace wg {
namespace {
namespace unaligned_matmul {

enum Cure : std::uint8_t { PadSize, PadUnknown };

constexpr auto fixes = std::to_array<Fix>({
    {PadSize, PyTorch,
     "Pad the dimension of {0} to {1}, a multiple of 64. For a vocabulary or a set of classes, add entries that are "
     "never used.",
     "nn.Linear(width, 50257)", "nn.Linear(width, 50304)"},
    {PadUnknown, PyTorch | Jax, "Pad the layers' sizes to a multiple of 8, and better of 64.", "width = 1001",
     "width = 1024"},
    {PadUnknown, Cuda,
     "Pad the matrices' leading dimensions to a multiple of 16 bytes, and align their addresses likewise.", "lda = k;",
     "lda = (k + 7) / 8 * 8;"},
});

/// The fast kernels load rows in pieces of this size.
constexpr double alignedBytes = 16;

/// Padding a smaller dimension would add much work.
constexpr double smallestPadded = 32;

/// A product that takes less than this many times its usual time has a fast kernel.
constexpr double smallestSlowdown = 1.5;

/// What the kernels for 2-byte and 4-byte alignment reach of the aligned ones' rate, where the shapes are not known.
constexpr double unalignedRate = 0.3;

std::optional<double> unalignedSize(const LaunchSite& site)
{
    std::optional<double> found;
    for (const InputTensor& tensor : site.tensors) {
        const std::size_t rank = tensor.shape.size();
        const double size = rank < 2 ? 0 : tensor.shape[tensor.layout == "transposed" ? rank - 2 : rank - 1];
        const double other = rank < 2 ? 0 : tensor.shape[rank - 1];
        for (const double each : {other, size}) { // The result's rows are as long as the last operand's.
            if (each >= smallestPadded && std::fmod(each * std::max(tensor.elementBytes, 2.0), alignedBytes) != 0)
                found = each;
        }
    }
    return found;
}

/// CUTLASS and cuBLAS name the number of elements to which their kernels for tensor cores need rows to be aligned.
bool isUnalignedKernel(std::string_view name)
{
    return containsAny(name, {"tensorop", "wmma"}) && !containsAny(name, {"d884", "z884"}) &&
           containsAny(name, {"_align1>", "_align2>"});
}

std::vector<Proposal> propose(const Evidence& evidence)
{
    LaunchChanges changes(evidence);
    for (const LaunchSite& site : evidence.launches.sites) {
        const std::string_view type = matrixType(site.operation.inputs);
        const bool isHalf = type == "bf16" || type == "fp16";
        const auto usualNs = usualTimeNs(evidence, site.work, isHalf ? TensorType::Fp16 : TensorType::Tf32);
        if (!site.work.flops || !usualNs) {
            if (isUnalignedKernel(site.kernelName))
                changes.add(site, {unalignedRate});
        } else if (site.operation.category == OperatorCategory::MatrixProduct && unalignedSize(site) &&
                   (isUnalignedKernel(site.kernelName) || (isHalf && !contains(site.kernelName, "nvjet"))) &&
                   site.meanNs() > smallestSlowdown * (*usualNs + fixedKernelNs)) {
            changes.add(site, {(*usualNs + fixedKernelNs) / site.meanNs()});
        }
    }
    if (changes.empty())
        return {};
    const std::optional<double> size = unalignedSize(changes.main());
    const auto text = [](double number) { return formatCount(static_cast<std::uint64_t>(number)); };
    Finding finding{
        .title = size ? fmt::format("A dimension of {} keeps matrix products off the fast kernels", text(*size))
                      : "Unaligned rows keep matrix products off the fast kernels",
        .evidence = fmt::format("The fast kernels for tensor cores need rows of a multiple of 16 bytes. The "
                                "products that lack those take {} of the kernel time.",
                                formatPercent(changes.share()))};
    return {
        changes.propose(std::move(finding), size ? FixChoice{PadSize, {text(*size), text(std::ceil(*size / 64) * 64)}}
                                                 : FixChoice{PadUnknown})};
}

} // namespace unaligned_matmul
} // namespace

const Rule rules::unalignedMatmul{.id = "unaligned-matmul",
                                  .symptoms = {&smallGrid},
                                  .fixes = unaligned_matmul::fixes,
                                  .ofRun = unaligned_matmul::propose};

} // namespace wg
