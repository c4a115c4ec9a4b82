#include "core/advice/faster_kernels.h"
#include "core/advice/kernel_facts/kernel_facts.h"
#include "core/advice/rules.h"
#include "core/advice/rules/framework/attention_scores.h"
#include "core/analysis/stacks/stack_frames.h"
#include "core/base/text.h"
#include "core/base/units.h"

#include <fmt/format.h>
#include <set>

namespace wg {
namespace {
namespace unfused_elementwise {

enum Cure : std::uint8_t { Compile, FuseOptimiser };

constexpr auto fixes = std::to_array<Fix>({
    {Compile, PyTorch,
     "Fuse them with `torch.compile`, on {0} or on the whole model. Or call PyTorch's own fused operator where there "
     "is one, such as `F.gelu`, `F.rms_norm` or `F.cross_entropy`.",
     "def activation(x): ...", "@torch.compile\ndef activation(x): ..."},
    {Compile, Cuda,
     "If each reads what the one before it wrote, at the same index, join them into one kernel that keeps those values "
     "in registers.",
     "scale<<<g, b>>>(x, t);\nshift<<<g, b>>>(t, y);", "scaleAndShift<<<g, b>>>(x, y);"},
    {FuseOptimiser, PyTorch, "Use the fused optimiser, which updates each parameter in one pass.",
     "torch.optim.AdamW(parameters, lr)", "torch.optim.AdamW(parameters, lr, fused=True)"},
});

/// Two operators on tensors of one size can be a coincidence. Three are taken to pass their results on.
constexpr std::size_t shortestChain = 3;

/// Even a long chain has more inputs and outputs than one operator, at least one for this many of them.
constexpr double operatorsForOneInput = 8;

/// An operator on so much less data, such as on the sums of rows, does not end a chain.
constexpr double smallShare = 1.0 / 16;

/// The passes over memory that a fused optimiser makes, over those of its separate operators.
struct Optimiser {
    std::string_view file;
    double left;
};
constexpr auto optimisers = std::to_array<Optimiser>({{"torch/optim/adam.py", 7.0 / 19},
                                                      {"torch/optim/adamw.py", 7.0 / 19},
                                                      {"torch/optim/sgd.py", 5.0 / 8},
                                                      {"torch/optim/adagrad.py", 5.0 / 12}});

std::optional<double> leftByFusedOptimiser(const Run& run, const LaunchSite& site)
{
    if (site.operation.phase != Phase::Optimiser)
        return std::nullopt;
    for (const Optimiser& optimiser : optimisers) {
        if (isUnder(run, site.stack, optimiser.file))
            return optimiser.left;
    }
    return std::nullopt;
}

/// The elements that a launch goes through; 0 if it cannot be fused with its neighbours.
double fusableElements(const LaunchSite& site)
{
    if (site.operation.category == OperatorCategory::Compiled || site.operation.isCounted ||
        !contains(site.kernelName, "at::native::") ||
        !containsAny(site.kernelName, {"elementwise_kernel", "reduce_kernel"}))
        return 0;
    double elements = 1;
    for (const InputTensor& tensor : site.tensors)
        elements = std::max(elements, tensor.elements());
    return site.operation.inputs.shapes.empty() ? 0 : elements;
}

/// The innermost function that is not a part of PyTorch itself, which is what its user can compile.
std::string functionOf(const Run& run, StackId stack)
{
    std::string name = "that code";
    for (const FrameId id : framesOf(run, stack)) {
        const FrameRecord& frame = run[id];
        if (frame.kind == FrameKind::Python && !contains(frame.file, "-packages/torch/") &&
            !frame.file.starts_with("torch/"))
            name = '`' + frame.function + '`';
    }
    return name;
}

class Chains {
public:
    explicit Chains(LaunchChanges& changes) : m_changes(changes) {}

    void add(const LaunchSite& site, double elements)
    {
        const bool isSmall = elements > 0 && elements <= smallShare * m_elements;
        if (!m_chain.empty() &&
            (site.operation.phase != m_chain[0]->operation.phase || (elements != m_elements && !isSmall)))
            finish();
        if (elements == 0)
            return;
        m_elements = std::max(m_elements, elements);
        m_large += elements == m_elements ? 1 : 0;
        m_chain.push_back(&site);
    }

    /// Fused, a chain takes as long as its longest kernel did.
    void finish()
    {
        double totalNs = 0;
        double longestNs = 0;
        for (const LaunchSite* site : m_chain) {
            totalNs += site->meanNs();
            longestNs = std::max(longestNs, site->meanNs());
        }
        for (const LaunchSite* site : m_large >= shortestChain ? std::span(m_chain) : std::span<const LaunchSite*>())
            m_changes.add(*site,
                          {std::max(longestNs / totalNs, 1 / operatorsForOneInput),
                           std::max(1 / static_cast<double>(m_chain.size()), 1 / operatorsForOneInput)},
                          1);
        longest = std::max(longest, m_large);
        m_chain.clear();
        m_elements = 0;
        m_large = 0;
    }

    std::size_t longest = 0;

private:
    LaunchChanges& m_changes;
    std::vector<const LaunchSite*> m_chain;
    double m_elements = 0;
    std::size_t m_large = 0;
};

std::vector<Proposal> propose(const Evidence& evidence)
{
    if (evidence.language != PyTorch)
        return {};
    const StepLaunches& launches = evidence.launches;
    const AttentionScores scores(launches);
    LaunchChanges inOptimiser(evidence);
    std::vector<double> elements;
    std::set<std::string_view> terms;
    for (const LaunchSite& site : launches.sites) {
        const std::optional<double> left = leftByFusedOptimiser(evidence.run, site);
        if (left) {
            inOptimiser.add(site, {*left, 1 / operatorsForOneInput});
            terms.insert(site.operation.inputs.name);
        }
        elements.push_back(left || scores.isTouchedBy(site) ? 0 : fusableElements(site));
    }
    const auto isFused = [](const LaunchSite& site) {
        return site.operation.phase == Phase::Optimiser && contains(site.operation.inputs.name, "_fused_");
    };
    const bool canFuseOptimiser = terms.size() > 1 && std::ranges::none_of(launches.sites, isFused);
    LaunchChanges inChains(evidence);
    Chains chains(inChains);
    for (const std::size_t site : launches.order)
        chains.add(launches.sites[site], elements[site]);
    chains.finish();

    std::vector<Proposal> proposals;
    if (!inChains.empty())
        proposals.push_back(inChains.propose(
            {.title = "Chains of elementwise operators each go through memory",
             .evidence = fmt::format("Up to {} operators in a row read and write tensors of one size, where one kernel "
                                     "could do it all. Such chains take {} of the kernel time.",
                                     chains.longest, formatPercent(inChains.share()))},
            {Compile, {functionOf(evidence.run, inChains.main().stack)}}));
    if (canFuseOptimiser)
        proposals.push_back(inOptimiser.propose(
            {.topic = "optimiser",
             .title = "The optimiser goes through its state many times",
             .evidence = fmt::format("Each term of its update is a kernel of its own. They take {} of the kernel time.",
                                     formatPercent(inOptimiser.share()))},
            {FuseOptimiser}));
    return proposals;
}

/// The kernel of the user's own that always runs just before this one, with the same grid.
KernelId likePredecessor(const KernelFacts& kernel)
{
    const Run& run = kernel.evidence.run;
    const Graph& graph = kernel.evidence.detailed;
    std::set<KernelId> before;
    const Graph::Call* last = nullptr;
    for (const Graph::Call& call : graph.calls) {
        if (call.work != Graph::none && graph.workAt(call.work).kernel == kernel.row.kernel && last)
            before.insert(last->work != Graph::none ? graph.workAt(last->work).kernel : KernelId());
        last = &call;
    }
    if (before.size() != 1 || !before.begin()->valid())
        return {};
    const Kernel& other = run[*before.begin()];
    const bool isLike = other.name != kernel.kernel.name && other.blocks() == kernel.kernel.blocks() &&
                        other.threadsPerBlock() == kernel.kernel.threadsPerBlock() &&
                        other.shape.staticSharedBytes + other.shape.dynamicSharedBytes == 0;
    return isLike && !isLibrary(run, *before.begin()) ? *before.begin() : KernelId();
}

std::optional<KernelFinding> ofOwnKernel(const KernelFacts& kernel)
{
    constexpr double leftWhenFused = 0.3; // Of its accesses, those to what no other kernel of the chain has.
    const double waiting = kernel.stalled(memoryStalls);
    if (!kernel.mix || !kernel.pattern().isDense() || kernel.requestedRate > 1.2 || waiting < 0.5 ||
        (*kernel.mix)[Operation::Barrier].issued > 0)
        return std::nullopt;
    const KernelId before = likePredecessor(kernel);
    if (!before.valid())
        return std::nullopt;
    // At best, what the kernel before it wrote is neither written nor read, each of which takes about as long as that
    // ran.
    const auto row = std::ranges::find(kernel.evidence.kernels, before, &KernelRow::kernel);
    const double mostSaved = row != kernel.evidence.kernels.end() ? 2 * row->meanNs() / kernel.row.meanNs() : 0;
    const Run& run = kernel.evidence.run;
    Finding finding{
        .title = fmt::format("{} goes through memory again after {}", kernel.name, run[run[before].shortName]),
        .evidence = fmt::format("It follows that kernel with the same grid, and waits for memory in {} of its samples.",
                                formatPercent(waiting)),
        .bars = {shareBar("Waiting for memory", waiting, true)},
        .toConfirm = "The run does not show which buffers they share."};
    kernel.placeAt(finding, Operation::GlobalLoad);
    return KernelFinding{
        .finding = std::move(finding),
        .left = std::max(kernel.leftWith({attainable * leftWhenFused, kernel.load.compute()}), 1 - mostSaved),
        .spansKernels = true};
}

} // namespace unfused_elementwise
} // namespace

const Rule rules::unfusedElementwise{.id = "unfused-elementwise",
                                     .symptoms = {&smallGrid, &uncoalescedAccess},
                                     .fixes = unfused_elementwise::fixes,
                                     .ofRun = unfused_elementwise::propose,
                                     .ofKernel = unfused_elementwise::ofOwnKernel};

} // namespace wg
