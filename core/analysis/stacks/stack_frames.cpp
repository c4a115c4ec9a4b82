#include "core/analysis/stacks/stack_frames.h"

#include "core/base/system/file.h"
#include "core/base/text.h"
#include "core/format/names/operator_names.h"
#include "core/store/type_sums.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <ranges>

namespace wg {
namespace {

using namespace std::string_view_literals;

/// Parts of the paths of files and modules that the user did not write.
constexpr std::array libraryPaths{"site-packages/"sv, "dist-packages/"sv, "/lib/python3"sv,
                                  "<frozen "sv,       "/usr/include/"sv,  "/usr/lib"sv,
                                  "/lib64/"sv,        "-linux-gnu/"sv,    "/usr/local/cuda"sv};
/// torch.profiler writes a path from its package on.
constexpr std::array libraryPackages{
    "torch/"sv,     "transformers/"sv, "timm/"sv,        "torchvision/"sv,       "triton/"sv,
    "diffusers/"sv, "accelerate/"sv,   "lightning/"sv,   "pytorch_lightning/"sv, "deepspeed/"sv,
    "vllm/"sv,      "peft/"sv,         "threading.py"sv, "runpy.py"sv,           "contextlib.py"sv};
constexpr std::array libraryModules{"libc.so"sv,   "libcublas"sv,   "libcudnn"sv,    "libcufft"sv,
                                    "libcurand"sv, "libcusolver"sv, "libcusparse"sv, "libnccl"sv};

constexpr std::array plumbingFiles{"<frozen "sv,
                                   "/contextlib.py"sv,
                                   "/threading.py"sv,
                                   "torch/_compile.py"sv,
                                   "torch/_dynamo/eval_frame.py"sv,
                                   "torch/_ops.py"sv,
                                   "torch/nn/modules/module.py"sv,
                                   "torch/overrides.py"sv,
                                   "torch/utils/_contextlib.py"sv};
constexpr std::array plumbingModules{"python"sv,  "libpython"sv, "libtorch"sv, "libc10"sv,  "libffi"sv,
                                     "_ctypes"sv, "libstdc++"sv, "ld-linux"sv, "libgcc_s"sv};
constexpr std::array plumbingFunctions{"std::"sv,      "__gnu_cxx::"sv,   "c10::"sv,    "pybind11::"sv,
                                       "nanobind::"sv, "__device_stub"sv, "__invoke"sv, "__wrapper__device_stub"sv};

/// Parts of frameworks that explain a wait wherever they are in the stack.
constexpr auto landmarks = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"torch/utils/data/", "the DataLoader"},
    {"torch/_dynamo/convert_frame.py", "compilation by torch.compile"},
    {"triton/compiler/", "compilation by Triton"},
    {"jax/_src/compiler.py", "compilation by JAX"},
    {"torch/serialization.py", "saving or loading a checkpoint"},
    {"<frozen importlib", "an import"},
    {"/libnvrtc", "compilation by NVRTC"},
    {"/libnvJitLink", "linking by nvJitLink"},
    {"/libnvidia-ptxjitcompiler", "compilation of PTX by the driver"},
});

bool startsWithAny(std::string_view text, const auto& prefixes)
{
    return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return text.starts_with(prefix); });
}

bool containsAny(std::string_view text, const auto& parts)
{
    return std::ranges::any_of(parts, [&](std::string_view part) { return contains(text, part); });
}

/// The text between a prefix and a suffix, or nothing.
std::string_view between(std::string_view text, std::string_view prefix, std::string_view suffix)
{
    if (text.size() <= prefix.size() + suffix.size() || !text.starts_with(prefix) || !text.ends_with(suffix))
        return {};
    return text.substr(prefix.size(), text.size() - prefix.size() - suffix.size());
}

FrameRole pythonRole(const FrameRecord& frame)
{
    if (isCompiledFile(frame.file) || frame.file.starts_with("<eval_with_key>"))
        return FrameRole::Library;
    if (frame.file == "<string>" && frame.function == "launcher") // torch.compile writes one for each kernel.
        return FrameRole::Plumbing;
    if (!containsAny(frame.file, libraryPaths) && !startsWithAny(frame.file, libraryPackages))
        return FrameRole::Own;
    const bool isDecorator = contains(frame.function, "<locals>");
    return isDecorator || containsAny(frame.file, plumbingFiles) ? FrameRole::Plumbing : FrameRole::Library;
}

FrameView nativeView(const FrameRecord& frame)
{
    const std::string_view module = fileName(frame.module);
    std::string name = frame.function.empty() ? '[' + std::string(module) + ']' : qualifiedName(frame.function);
    if (const std::string_view op = between(name, "at::_ops::", "::call"); !op.empty())
        return {"aten::" + std::string(op), "", FrameRole::Library};
    if (const std::string_view node = between(name, "torch::autograd::", "::apply"); !node.empty())
        return {std::string(node.substr(node.rfind(':') + 1)), "", FrameRole::Autograd};
    // The engine's own work between nodes: undoing broadcasts and casts, and adding up the gradients of a shared input.
    if (name.starts_with("torch::autograd::validate_outputs"))
        return {"(reduce gradients)", "", FrameRole::Autograd};
    if (name == "torch::autograd::InputBuffer::add")
        return {"(accumulate gradients)", "", FrameRole::Autograd};

    FrameRole role = FrameRole::Own;
    if (callKind(name.substr(name.starts_with("__") ? 2 : 0)) != CallKind::Other || module.starts_with("libcuda.") ||
        module.starts_with("libcudart"))
        role = FrameRole::Cuda;
    else if (startsWithAny(name, plumbingFunctions) || startsWithAny(module, plumbingModules))
        role = FrameRole::Plumbing;
    else if (containsAny(frame.module, libraryPaths) || containsAny(frame.file, libraryPaths) ||
             startsWithAny(module, libraryModules))
        role = FrameRole::Library;
    return {std::move(name), "", role};
}

/// How well a frame can stand for its stack.
int interest(const FrameRecord& frame, FrameRole role)
{
    const bool isPython = frame.kind == FrameKind::Python;
    if (role == FrameRole::Own)
        return isPython ? 4 : 3;
    if (role == FrameRole::Plumbing || frame.function.empty())
        return 0;
    return isPython ? 2 : 1;
}

std::string_view landmarkOf(const FrameRecord& frame)
{
    for (const auto& [path, meaning] : landmarks) {
        if (contains(frame.file, path) || contains(frame.module, path))
            return meaning;
    }
    return {};
}

/// The length of the bracketed text that opens `text`, brackets included.
std::size_t bracketedLength(std::string_view text)
{
    int depth = 0;
    for (std::size_t i = 0; i < text.size(); ++i) {
        const bool isArrow = i > 0 && text.substr(i - 1, 2) == "->";
        depth += contains("<([{", text.substr(i, 1)) ? 1 : contains(">)]}", text.substr(i, 1)) && !isArrow ? -1 : 0;
        if (depth == 0)
            return i + 1;
    }
    return text.size();
}

} // namespace

std::string qualifiedName(std::string_view demangled)
{
    constexpr std::string_view anonymous = "(anonymous namespace)::";
    std::string name;
    bool afterParameters = false;
    for (std::string_view rest = demangled; !rest.empty();) {
        std::size_t length = 1;
        if (rest.starts_with(anonymous)) {
            length = anonymous.size();
        } else if (name.ends_with("operator") && std::isalnum(static_cast<unsigned char>(rest.front())) == 0 &&
                   rest.front() != '_' && rest.front() != ':') {
            length = rest.starts_with("()") ? 2 : std::max<std::size_t>(std::min(rest.find('('), rest.size()), 1);
            name += rest.substr(0, length);
        } else if (contains("<([{", rest.substr(0, 1))) {
            length = bracketedLength(rest);
            name += rest.starts_with("{lambda") ? "lambda" : "";
            afterParameters = afterParameters || rest.front() == '(';
        } else if (rest.front() == ' ' && afterParameters && !name.ends_with("decltype") && !name.empty()) {
            length = std::min(rest.find_first_of(":<([{", 1), rest.size()); // "const" and the like.
        } else if (rest.front() == ' ') {
            name.clear(); // That was the return type.
            afterParameters = false;
        } else {
            name += rest.front();
        }
        rest.remove_prefix(length);
    }
    if (name.ends_with("lambda::operator()"))
        name.resize(name.rfind("::"));
    return name.empty() ? std::string(demangled) : name;
}

FrameView viewOf(const FrameRecord& frame)
{
    if (frame.kind == FrameKind::Operator || frame.kind == FrameKind::Backward)
        return {frame.function, "", frame.kind == FrameKind::Backward ? FrameRole::Autograd : FrameRole::Library};
    if (frame.kind == FrameKind::Module)
        return {moduleLabel(frame.module, frame.function, frame.root), "", FrameRole::Module};
    if (!frame.sources.empty())
        return {frame.sources, "", FrameRole::Library};
    FrameView view =
        frame.kind == FrameKind::Python ? FrameView{frame.function, "", pythonRole(frame)} : nativeView(frame);
    if (!frame.file.empty() && view.role != FrameRole::Autograd)
        view.place = std::string(fileName(frame.file)) + (frame.line != 0 ? ':' + std::to_string(frame.line) : "");
    return view;
}

std::vector<FrameId> framesOf(const Run& run, StackId stack)
{
    constexpr std::size_t deepest = 2048; // More than a target sends; a file may claim any depth.
    std::vector<FrameId> frames;
    for (; stack.valid() && frames.size() < deepest; stack = run[stack].parent)
        frames.push_back(run[stack].frame);
    std::ranges::reverse(frames);
    return frames;
}

std::string describeStack(const Run& run, StackId stack)
{
    const std::vector<FrameId> frames = framesOf(run, stack);
    std::vector<FrameView> views;
    for (const FrameId frame : frames) {
        if (views.emplace_back(viewOf(run[frame])).role == FrameRole::Cuda)
            break;
    }
    if (views.empty())
        return "";

    std::size_t main = 0;
    for (std::size_t i = 0; i < views.size(); ++i)
        main = interest(run[frames[i]], views[i].role) >= interest(run[frames[main]], views[main].role) ? i : main;

    // The nearest landmark counts: an import of a compiler is an import.
    std::string label = views[main].label();
    for (std::size_t i = main; i < views.size(); ++i) {
        if (const std::string_view landmark = landmarkOf(run[frames[i]]); !landmark.empty())
            return label + ", in " + std::string(landmark);
    }
    for (std::size_t i = main; i-- > 0;) {
        if (const std::string_view landmark = landmarkOf(run[frames[i]]); !landmark.empty())
            return label + ", under " + std::string(landmark);
    }
    // What it called says more than the innermost frame, which is often a lock or a system call.
    const auto inside = std::span(views).subspan(main + 1);
    auto callee = std::ranges::find(inside, FrameRole::Autograd, &FrameView::role);
    if (callee == inside.end())
        callee = std::ranges::find_if(inside, [](const FrameView& view) { return view.role != FrameRole::Plumbing; });
    const bool isInsideItself =
        callee != inside.end() && callee->name == '[' + std::string(fileName(run[frames[main]].module)) + ']';
    if (callee == inside.end() || isInsideItself)
        return label;
    // A framework's outermost function, such as Trainer.train, says little of what ran.
    const auto innermost = std::ranges::find_if(std::views::reverse(inside), [](const FrameView& view) {
        return view.role == FrameRole::Cuda ||
               (view.role == FrameRole::Library && view.place.find(".py:") != std::string::npos &&
                !view.place.starts_with("threading.py"));
    });
    const bool saysMore =
        contains(callee->place, ".py:") && innermost != inside.rend() && innermost->name != callee->name;
    return label + ", in " + callee->name + (saysMore ? ", running " + innermost->name : "");
}

StackId typicalStack(const Run& run, std::map<StackId, DurationNs> times)
{
    times.erase(StackId());
    DurationNs totalNs = 0;
    for (const auto& entry : times)
        accumulate(totalNs, entry.second);
    // What has most of the time counts even if it is reached from several places, as a compiler is.
    std::map<std::string_view, std::map<StackId, DurationNs>> byLandmark;
    std::map<std::string_view, DurationNs> landmarkNs;
    for (const auto& [stack, timeNs] : times) {
        std::string_view landmark;
        for (const FrameId frame : framesOf(run, stack))
            landmark = landmark.empty() ? landmarkOf(run[frame]) : landmark;
        byLandmark[landmark][stack] = timeNs;
        accumulate(landmarkNs[landmark], timeNs);
    }
    for (const auto& [landmark, timeNs] : landmarkNs) {
        if (!landmark.empty() && timeNs > totalNs / 2)
            return std::ranges::max_element(byLandmark[landmark], {}, [](const auto& entry) { return entry.second; })
                ->first;
    }
    const auto longest = std::ranges::max_element(times, {}, [](const auto& entry) { return entry.second; });
    const StackId otherwise = longest == times.end() ? StackId() : longest->first;

    // A caller has a lower id, so each stack is complete by the time it is the last.
    while (!times.empty()) {
        const auto [stack, timeNs] = *times.rbegin();
        if (timeNs > totalNs / 2)
            return stack;
        times.erase(stack);
        if (run[stack].parent.valid())
            accumulate(times[run[stack].parent], timeNs);
    }
    return otherwise;
}

FrameId innermostOwnLine(const Run& run, StackId stack)
{
    FrameId innermost;
    for (const FrameId id : framesOf(run, stack)) {
        if (viewOf(run[id]).role == FrameRole::Own && run[id].line != 0)
            innermost = id;
    }
    return innermost;
}

} // namespace wg
