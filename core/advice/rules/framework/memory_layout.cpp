#include "core/advice/faster_kernels.h"
#include "core/advice/rules.h"
#include "core/base/text.h"
#include "core/base/units.h"

#include <fmt/format.h>

namespace wg {
namespace {
namespace memory_layout {

enum Cure : std::uint8_t { ConvertAll, ConvertRest, TransposeOperand };

constexpr auto fixes = std::to_array<Fix>({
    {ConvertAll, PyTorch,
     "Put the model and its inputs in `channels_last` (NHWC), or for volumes in `channels_last_3d`.",
     "model.to(device)\nx = x.to(device)",
     "model.to(device, memory_format=torch.channels_last)\nx = x.to(device, memory_format=torch.channels_last)"},
    {ConvertRest, PyTorch,
     "Only a part of the network is in `channels_last`. Convert the whole model and its inputs, and look for a "
     "`contiguous()` or `view()` that turns a tensor back.",
     "x = x.contiguous()", "x = x.contiguous(memory_format=torch.channels_last)"},
    {ConvertAll, Cuda, "Describe the tensors to cuDNN as NHWC, and keep them so between layers.",
     "cudnnSetTensor4dDescriptor(d, CUDNN_TENSOR_NCHW, ...);",
     "cudnnSetTensor4dDescriptor(d, CUDNN_TENSOR_NHWC, ...);"},
    {TransposeOperand, Cuda,
     "Store both matrices with the summed dimension contiguous, which cuBLAS calls TN. Transpose a constant matrix "
     "once, before the loop.",
     "cublasGemmEx(handle, CUBLAS_OP_N, CUBLAS_OP_N, m, n, k, ...);",
     "cublasGemmEx(handle, CUBLAS_OP_T, CUBLAS_OP_N, m, n, k, ...);"},
    {TransposeOperand, PyTorch,
     "Store the first matrix by rows and the second by columns. Transpose the weights once, before the loop.",
     "y = torch._int_mm(x, w)", "w = w.t().contiguous().t()\ny = torch._int_mm(x, w)"},
});

/// Of the memory's peak, for the least bytes. Normalisation reads its input twice, and a stencil reads it in parts.
constexpr double twoPassEfficiency = 0.3;

/// What the kernels for INT8 products in other layouts reach of the rate in TN, on an H100.
constexpr double otherLayoutRate = 0.1;

bool isImage(const LaunchSite& site, std::string_view layout)
{
    return !site.tensors.empty() && site.tensors[0].shape.size() >= 4 && site.tensors[0].layout.starts_with(layout);
}

/// In NCHW these give each channel to one block, or have no kernel of cuDNN's.
bool isSlowInNchw(const LaunchSite& site)
{
    return isImage(site, "contiguous") && site.tensors[0].elementBytes == 2 &&
           (contains(site.operation.inputs.name, "batch_norm") || contains(site.kernelName, "conv_depthwise"));
}

std::optional<Proposal> ofConvolutions(const Evidence& evidence)
{
    const std::vector<LaunchSite>& sites = evidence.launches.sites;
    LaunchChanges changes(evidence);
    double convertedNs = 0;
    double convolutionNs = 0;
    bool hasDepthwise = false;
    for (const LaunchSite& site : sites) {
        const bool isConvolution = site.operation.category == OperatorCategory::Convolution;
        convolutionNs += isConvolution ? site.timeNs : 0;
        convertedNs += isConvolution && isImage(site, "channels_last") ? site.timeNs : 0;
        hasDepthwise = hasDepthwise || (isConvolution && isSlowInNchw(site));
        if (containsAny(site.kernelName, {"nchwToNhwc", "nhwcToNchw"}) && !isImage(site, "channels_last"))
            changes.add(site, {0, 0});
    }
    if (changes.empty() && !hasDepthwise)
        return {};
    const double transposing = changes.empty() ? 0 : changes.share();
    const std::optional<double> peak = Hardware::of(evidence.run, evidence.device).bytesPerSecond();

    // An operator's kernels share its time, and so its gain.
    std::map<std::uint64_t, std::pair<double, double>> timeAndCalls;
    for (const LaunchSite& site : sites) {
        auto& [timeNs, calls] = timeAndCalls[site.operation.origin.callPath];
        timeNs += site.timeNs;
        calls += site.operation.calls > 0 ? site.count : 0;
    }
    for (const LaunchSite& site : sites) {
        const auto [timeNs, calls] = timeAndCalls[site.operation.origin.callPath];
        if (isSlowInNchw(site) && site.work.bytes && peak && calls > 0)
            changes.add(site, {calls * second * *site.work.bytes / (twoPassEfficiency * *peak) / timeNs});
    }
    if (changes.empty())
        return {};
    Finding finding{
        .title = "Convolutions get NCHW and need NHWC",
        .evidence = fmt::format(
            "Tensor cores need the channels last, so cuDNN transposes around each "
            "convolution. That takes {} of the kernel time. With the layers that are slower in NCHW it is {}.",
            formatPercent(transposing), formatPercent(changes.share()))};
    return changes.propose(std::move(finding), {2 * convertedNs > convolutionNs ? ConvertRest : ConvertAll});
}

/// CUTLASS names a kernel for its type and for the layouts of its two operands.
std::optional<Proposal> ofIntegerProducts(const Evidence& evidence)
{
    LaunchChanges changes(evidence);
    for (const LaunchSite& site : evidence.launches.sites) {
        if (contains(site.kernelName, "gemm_s8_") && containsAny(site.kernelName, {"_nn_", "_nt_", "_tt_"}))
            changes.add(site, {otherLayoutRate + fixedKernelNs / site.meanNs()});
    }
    if (changes.empty())
        return std::nullopt;
    return changes.propose(
        {.title = "The layout of INT8 matrices keeps their products off the fast kernels",
         .evidence = fmt::format("The fast kernels for INT8 need both matrices to be contiguous along the summed "
                                 "dimension. Products in other layouts take {} of the kernel time.",
                                 formatPercent(changes.share()))},
        {TransposeOperand});
}

std::vector<Proposal> propose(const Evidence& evidence)
{
    std::vector<Proposal> proposals;
    for (const auto find : {ofConvolutions, ofIntegerProducts}) {
        if (std::optional<Proposal> proposal = find(evidence))
            proposals.push_back(std::move(*proposal));
    }
    return proposals;
}

} // namespace memory_layout
} // namespace

const Rule rules::memoryLayout{
    .id = "memory-layout", .symptoms = {&smallGrid}, .fixes = memory_layout::fixes, .ofRun = memory_layout::propose};

} // namespace wg
