#include "core/advice/kernel_facts/kernel_facts.h"
#include "core/advice/rules.h"
#include "core/base/units.h"

#include <fmt/format.h>

namespace wg {
namespace {
namespace slow_math {

enum Cure : std::uint8_t { Single, Reciprocal, Approximate, FewerCalls };

constexpr auto fixes = std::to_array<Fix>({
    {Single, Cuda,
     "If single precision is enough, use float throughout: write `0.5f` for `0.5`, and call `expf`, `sqrtf` and "
     "`powf`. One double literal makes its whole expression double.",
     "y = 0.5 * exp(x);", "y = 0.5f * expf(x);", changesResults},
    {Single, Triton, "If single precision is enough, pass float32 tensors, or convert the values after loading them.",
     "x = tl.load(p)", "x = tl.load(p).to(tl.float32)", changesResults},
    {Single, LibraryCall, "If single precision is enough, call the single-precision form of this routine.",
     "cublasDaxpy(...);", "cublasSaxpy(...);", changesResults},
    {Single, Jax, "If single precision is enough, leave 64-bit types off.",
     "jax.config.update(\"jax_enable_x64\", True)", "jax.config.update(\"jax_enable_x64\", False)", changesResults},
    {Reciprocal, Cuda,
     "Make an integer divisor a compile-time constant or a power of two, which changes no result. For floats, multiply "
     "by a reciprocal that is computed once, use `rsqrtf` or `__fdividef`, or compile with `-prec-div=false "
     "-prec-sqrt=false`, which changes the last bits.",
     "k = i % n;\ny = x / sqrtf(d);", "k = i & (n - 1); // n is a power of two\ny = x * rsqrtf(d);"},
    {Reciprocal, Triton,
     "Make an integer divisor a `tl.constexpr`. For floats, multiply by a reciprocal that is computed once, which "
     "changes the last bits.",
     "y = x / total", "y = x * (1 / total)"},
    {Approximate, Cuda,
     "If fewer correct digits will do, call the hardware's forms, such as `__powf`, `__logf` and `__sinf`, or compile "
     "with `--use_fast_math`. `__powf` needs a positive base, and `__sinf` an angle within a few turns. Write a small "
     "whole power as a product.",
     "y = powf(x, a) + powf(z, 2);", "y = __powf(x, a) + z * z;", changesResults},
    {FewerCalls, Cuda | Triton,
     "Move such calls out of the loop where their arguments allow it, and keep counters in the type in which they are "
     "used.",
     "y += x * exp(rate)", "y += x * factor"},
});

constexpr double smallestFp64Load = 0.15;
constexpr double smallestFunctionShare = 0.15;
constexpr double busySpecialLoad = 0.6;

/// Fewer instructions shorten the time spent on them and their short latencies, but not the wait for memory.
double leftWithInstructions(const KernelFacts& kernel, double share, double issue)
{
    const double waiting = kernel.unhidden(memoryStalls);
    return kernel.leftWith({issue * share + attainable * waiting * (1 - share), kernel.load.memory(),
                            attainable * kernel.stalled(memoryStalls), attainable * kernel.startingShare()});
}

KernelFinding doublePrecision(const KernelFacts& kernel)
{
    const Load& load = kernel.load;
    KernelFinding result{
        .finding = {.title = fmt::format("{} computes in double precision", kernel.name),
                    .evidence = fmt::format("The FP64 units are busy {} of the time.", formatPercent(load.fp64)),
                    .isMeasured = kernel.hasCounters,
                    .bars = {shareBar("FP64 units busy", load.fp64, true)}}};
    // Plain arithmetic keeps its instructions and runs at a higher rate. Functions such as exp(), which show as FP64
    // among much else, also need polynomials of half the length.
    double share = 1;
    if (kernel.mix) {
        const InstructionMix& mix = *kernel.mix;
        const double fp64 = mix[Operation::Fp64].issued;
        share = std::max(1 - 2 * fp64 * (1 - fp64) - mix.conversions - mix.exactMath, 0.2);
        result.finding.evidence +=
            fmt::format(" {} of its instructions are FP64, and {} convert to or from it.",
                        formatPercent(mix[Operation::Fp64].issued), formatPercent(mix.conversions));
        kernel.placeAt(result.finding, Operation::Fp64);
    }
    result.finding.bars.push_back(shareBar("Memory bandwidth in use", load.memory()));
    result.left = leftWithInstructions(kernel, share, load.issue);
    return result;
}

/// What is left without this share of the instructions, in a kernel that may be waiting for their results.
double leftWithout(const KernelFacts& kernel, double share)
{
    return leftWithInstructions(kernel, 1 - share,
                                std::max(kernel.load.issue, attainable * (1 - kernel.unhidden(memoryStalls))));
}

KernelFinding exactMath(const KernelFacts& kernel)
{
    const double share = std::min(kernel.mix->exactMath, 0.9);
    Finding finding{
        .title = fmt::format("{} spends its time on exact divisions and roots", kernel.name),
        .evidence = fmt::format("The GPU has no instruction for them: each is a sequence of ten or more. Those "
                                "sequences are {} of all that the kernel executes.",
                                formatPercent(share)),
        .bars = {shareBar("Dividing and taking roots", share, true), shareBar("Other instructions", 1 - share)}};
    kernel.placeAtInstruction(finding, kernel.mix->worstExactMath);
    finding.isMeasured = kernel.pattern().isCounted;
    return {std::move(finding), {Reciprocal}, leftWithout(kernel, share)};
}

KernelFinding preciseFunctions(const KernelFacts& kernel)
{
    const InstructionMix& mix = *kernel.mix;
    const double share = std::min(mix.preciseFunctions, 0.9);
    const PreciseFunction& worst = *preciseFunctionOf(kernel.code->listing->sass(mix.worstPreciseFunction));
    Finding finding{.title = fmt::format("{} spends its time on precise maths functions", kernel.name),
                    .evidence =
                        fmt::format("Each call of {} takes about {} more instructions than its approximate form. Such "
                                    "instructions are {} of all that the kernel executes.",
                                    worst.names, worst.extraInstructions, formatPercent(share)),
                    .bars = {shareBar("Spent on precision", share, true), shareBar("Other instructions", 1 - share)}};
    kernel.placeAtInstruction(finding, mix.worstPreciseFunction);
    return {std::move(finding), {Approximate}, leftWithout(kernel, share)};
}

KernelFinding specialFunctions(const KernelFacts& kernel)
{
    const Load& load = kernel.load;
    Finding finding{
        .title = fmt::format("{} is limited by special functions and conversions", kernel.name),
        .evidence = fmt::format("The narrow unit for exponentials, roots, sines and type conversions is busy {} of the "
                                "time, while the schedulers issue in {}.",
                                formatPercent(load.special), formatPercent(load.issue)),
        .bars = {shareBar("Special function unit busy", load.special, true), shareBar("Issuing", load.issue)}};
    kernel.placeAt(finding, Operation::Special);
    // Counters measure the unit's load, but not that any of the calls is needless. So this stays an estimate.
    return {.finding = std::move(finding),
            .fix = {FewerCalls},
            .left = kernel.leftWith({load.issue, load.special / 2, load.memory()})};
}

std::optional<KernelFinding> judge(const KernelFacts& kernel)
{
    if (!kernel.hasLoad || kernel.usesTensorCores())
        return std::nullopt;
    if (kernel.load.fp64 >= smallestFp64Load)
        return doublePrecision(kernel);
    if (kernel.mix && kernel.language() == Cuda &&
        kernel.mix->preciseFunctions >= std::max(smallestFunctionShare, kernel.mix->exactMath))
        return preciseFunctions(kernel);
    if (kernel.mix && kernel.mix->dividesMuch())
        return exactMath(kernel);
    return kernel.load.special >= busySpecialLoad ? std::optional(specialFunctions(kernel)) : std::nullopt;
}

} // namespace slow_math
} // namespace

const Rule rules::slowMath{
    .id = "slow-math", .fixes = slow_math::fixes, .gain = KernelGain::Rough, .ofKernel = slow_math::judge};

} // namespace wg
