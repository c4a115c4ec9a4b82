#include "core/advice/evidence.h"
#include "core/advice/rules.h"
#include "core/base/units.h"

#include <fmt/format.h>

namespace wg {
namespace {
namespace recompilation {

enum Cure : std::uint8_t { Dynamo, Kernels, Xla, Plans, Other };

constexpr auto fixes = std::to_array<Fix>({
    {Dynamo, PyTorch,
     "Compile once, outside the loop, and stop the recompiling: mark sizes that change as dynamic or pad them to a few "
     "values, and pass numbers that change as tensors. `TORCH_LOGS=recompiles` says which guard fails.",
     "model = torch.compile(model, dynamic=False)", "model = torch.compile(model, dynamic=True)"},
    {Kernels, AnyLanguage,
     "Triton compiles again for each new `tl.constexpr` value, and tunes again for each new key. Pass what changes as "
     "a plain argument, or round it up to a power of two.",
     "def kernel(x, N: tl.constexpr): ...", "def kernel(x, N): ..."},
    {Xla, AnyLanguage,
     "JAX recompiles for each new function object, shape and static argument. Create the jitted function once and "
     "reuse it, pad inputs to a few fixed shapes, and pass values that change as arrays. `jax_log_compiles` says what "
     "is compiled.",
     "for x in batches:\n    jax.jit(lambda x: f(x, t))(x)", "g = jax.jit(f)\nfor x in batches:\n    g(pad(x), t)"},
    {Plans, PyTorch,
     "Pad or bucket the inputs to a few fixed shapes, so that each is planned once. If they must vary, use another "
     "backend for attention (`sdpa_kernel`), and for convolutions keep `torch.backends.cudnn.benchmark = False`.",
     "tokenizer(texts, padding=True)", "tokenizer(texts, padding=True, pad_to_multiple_of=64)"},
    {Plans, Cuda, "Keep cuDNN's plans and reuse them, and pad the inputs to a few fixed shapes.",
     "plan = build(shape);", "plan = plans.at(roundUp(shape));"},
    {Other, AnyLanguage,
     "Compile each kernel once and keep it. Pass what changes as an argument, and not in its source.",
     "for (int n : sizes)\n    launch(compile(sourceFor(n)));",
     "auto kernel = compile(source);\nfor (int n : sizes)\n    launch(kernel, n);"},
});

struct Compiler {
    Activity activity;
    Cure cure;
    const char* title;
};

constexpr auto compilers = std::to_array<Compiler>({
    {Activity::TorchCompile, Dynamo, "torch.compile compiles again inside the loop"},
    {Activity::TritonCompile, Kernels, "Triton compiles again inside the loop"},
    {Activity::XlaCompile, Xla, "JAX compiles again inside the loop"},
    {Activity::LibraryPlans, Plans, "cuDNN builds kernels for new shapes inside the loop"},
    {Activity::OtherCompile, Other, "Kernels are compiled inside the loop"},
});

std::vector<Proposal> propose(const Evidence& evidence)
{
    std::vector<Proposal> proposals;
    for (const auto& [activity, cure, title] : compilers) {
        if (evidence.steps.empty() || !evidence.hostWork.recurs(activity) || evidence.timeOf(activity) <= 0)
            continue;
        const double timeNs = evidence.timeOf(activity);
        Finding finding{.topic = title,
                        .title = title,
                        .evidence = fmt::format("After the warm-up that takes the host {} a step.",
                                                formatDuration(evidence.model.perStep(timeNs))),
                        .isMeasured = true,
                        .bars = {evidence.bar("GPU busy", evidence.busyNs), evidence.bar("Compiling", timeNs, true)}};
        evidence.placeAtActivity(finding, activity);
        proposals.push_back({std::move(finding), {cure}, evidence.hostWork.without(activity)});
    }
    return proposals;
}

} // namespace recompilation
} // namespace

const Rule rules::recompilation{.id = "recompilation", .fixes = recompilation::fixes, .ofRun = recompilation::propose};

} // namespace wg
