#include "core/advice/faster_kernels.h"
#include "core/advice/rules.h"
#include "core/advice/rules/framework/attention_scores.h"
#include "core/base/units.h"

#include <fmt/format.h>

namespace wg {
namespace {
namespace unfused_attention {

enum Cure : std::uint8_t { CallSdpa, ChooseSdpa, DropWeights, LeaveMath };

constexpr auto fixes = std::to_array<Fix>({
    {CallSdpa, PyTorch,
     "Call `F.scaled_dot_product_attention`, whose fused kernels (FlashAttention and the like) never store the scores.",
     "out = (q @ k.mT * scale).softmax(-1) @ v", "out = F.scaled_dot_product_attention(q, k, v)"},
    {ChooseSdpa, PyTorch,
     "Load the model with SDPA or FlashAttention, whose fused kernels never store the scores. `output_attentions=True` "
     "rules them out.",
     "AutoModel.from_pretrained(name, attn_implementation=\"eager\")",
     "AutoModel.from_pretrained(name, attn_implementation=\"sdpa\")"},
    {DropWeights, PyTorch,
     "Pass `need_weights=False`, so that MultiheadAttention uses the fused kernels of `scaled_dot_product_attention`.",
     "out, _ = attention(x, x, x)", "out, _ = attention(x, x, x, need_weights=False)"},
    {LeaveMath, PyTorch,
     "`scaled_dot_product_attention` fell back to its math backend. Allow the flash backend, and give it "
     "four-dimensional 16-bit tensors with a head size that is a multiple of 8. Forced, it says what it lacks.",
     "out = F.scaled_dot_product_attention(q, k, v)",
     "with sdpa_kernel(SDPBackend.FLASH_ATTENTION):\n    out = F.scaled_dot_product_attention(q, k, v)"},
});

/// Of the peak. Softmax takes turns with the products, and the backward pass computes the scores again.
constexpr double fusedEfficiency = 0.4;

Cure cureFor(const Run& run, StackId stack)
{
    if (isUnder(run, stack, "aten::scaled_dot_product_attention"))
        return LeaveMath;
    if (isUnder(run, stack, "multi_head_attention_forward"))
        return DropWeights;
    return isUnder(run, stack, "transformers/models/") ? ChooseSdpa : CallSdpa;
}

std::vector<Proposal> propose(const Evidence& evidence)
{
    const AttentionScores scores(evidence.launches);
    const LaunchSite* softmax = scores.softmax();
    if (!softmax)
        return {};
    const Cure cure = cureFor(evidence.run, softmax->stack);
    LaunchChanges changes(evidence);
    for (const LaunchSite& site : evidence.launches.sites) {
        // The math backend also makes copies of its inputs, in FP32.
        const bool isInMath =
            cure == LeaveMath && isUnder(evidence.run, site.stack, "aten::scaled_dot_product_attention");
        if (!scores.isTouchedBy(site) && !isInMath)
            continue;
        const bool isFp32 = matrixType(site.operation.inputs) == "fp32" && cure != LeaveMath;
        const auto fusedNs = usualTimeNs(evidence, {site.work.flops.value_or(0)},
                                         isFp32 ? std::nullopt : std::optional(TensorType::Fp16), fusedEfficiency);
        if (!site.work.flops)
            changes.add(site, {0, 0});
        else if (fusedNs)
            changes.add(site, {(*fusedNs + fixedKernelNs) / site.meanNs(), 0.5});
    }
    const InputTensor& matrix = softmax->tensors.front();
    Finding finding{.title = "Attention writes its scores to memory",
                    .evidence = fmt::format(
                        "Separate kernels make and read a matrix of {} scores. They take {} of the kernel time.",
                        formatQuantity(matrix.elements(), ""), formatPercent(changes.share()))};
    Proposal proposal = changes.propose(std::move(finding), {cure});
    placeAtStack(evidence.run, softmax->stack, proposal.finding);
    return {std::move(proposal)};
}

} // namespace unfused_attention
} // namespace

const Rule rules::unfusedAttention{.id = "unfused-attention",
                                   .symptoms = {&smallGrid},
                                   .fixes = unfused_attention::fixes,
                                   .ofRun = unfused_attention::propose};

} // namespace wg
