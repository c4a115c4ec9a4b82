#include "core/advice/rules/framework/attention_scores.h"

namespace wg {
namespace {

using Size = std::array<double, 3>;

std::optional<Size> sizeOf(const InputTensor& tensor)
{
    if (tensor.shape.size() < 3)
        return std::nullopt;
    const double rows = tensor.shape[tensor.shape.size() - 2];
    return Size{tensor.elements() / std::max(rows * tensor.shape.back(), 1.0), rows, tensor.shape.back()};
}

std::optional<Size> resultOf(const LaunchSite& site)
{
    if (!site.is({"bmm", "baddbmm"}) || site.tensors.size() < 2)
        return std::nullopt;
    const std::optional<Size> left = sizeOf(site.tensors[site.tensors.size() - 2]);
    return left ? std::optional(Size{(*left)[0], (*left)[1], site.tensors.back().shape.back()}) : std::nullopt;
}

} // namespace

AttentionScores::AttentionScores(const StepLaunches& launches)
{
    std::vector<Size> results;
    for (const LaunchSite& site : launches.sites) {
        if (const std::optional<Size> size = resultOf(site))
            results.push_back(*size);
    }
    for (const LaunchSite& site : launches.sites) {
        const auto size = site.is({"_softmax"}) && !site.tensors.empty() ? sizeOf(site.tensors[0]) : std::nullopt;
        if (!size || std::ranges::find(results, *size) == results.end())
            continue;
        if (std::ranges::find(m_sizes, *size) == m_sizes.end())
            m_sizes.push_back(*size);
        m_softmax = m_softmax && m_softmax->timeNs >= site.timeNs ? m_softmax : &site;
    }
}

bool AttentionScores::isTouchedBy(const LaunchSite& site) const
{
    const auto isScores = [&](const std::optional<Size>& size) {
        return size && std::ranges::any_of(m_sizes, [&](const Size& scores) {
                   return scores == *size || scores == Size{(*size)[0], (*size)[2], (*size)[1]};
               });
    };
    return isScores(resultOf(site)) ||
           std::ranges::any_of(site.tensors, [&](const InputTensor& each) { return isScores(sizeOf(each)); });
}

} // namespace wg
