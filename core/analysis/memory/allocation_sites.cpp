#include "core/analysis/memory/allocation_sites.h"

#include "core/analysis/operators/origins.h"
#include "core/base/system/file.h"
#include "core/base/text.h"

#include <set>

namespace wg {
namespace {

using Role = AllocationSite::Role;

/// By the start of a native library's name.
constexpr auto libraries = std::to_array<std::pair<std::string_view, std::string_view>>({{"libnccl", "NCCL"},
                                                                                         {"libcublas", "cuBLAS"},
                                                                                         {"libcudnn", "cuDNN"},
                                                                                         {"libcufft", "cuFFT"},
                                                                                         {"libcusolver", "cuSOLVER"},
                                                                                         {"libcusparse", "cuSPARSE"},
                                                                                         {"libcurand", "cuRAND"},
                                                                                         {"libnvinfer", "TensorRT"},
                                                                                         {"libnvshmem", "NVSHMEM"},
                                                                                         {"xla_cuda_plugin", "XLA"}});

std::string_view libraryOf(const FrameRecord& frame)
{
    // PyTorch takes cuBLAS's workspaces from its own allocator.
    if (frame.function.starts_with("at::cuda::") &&
        (contains(frame.function, "Workspace") || contains(frame.function, "BlasHandle")))
        return "cuBLAS";
    for (const auto& [prefix, name] : libraries) {
        if (fileName(frame.module).starts_with(prefix))
            return name;
    }
    return {};
}

bool makesModel(const FrameRecord& frame, const std::set<std::string_view>& moduleClasses)
{
    const std::string_view function = frame.function;
    const std::size_t dot = function.rfind('.');
    const std::string_view method = function.substr(dot + 1);
    if (contains(frame.file, "torch/nn/"))
        return method == "__init__" || method == "_apply" || method == "__deepcopy__" || method == "materialize" ||
               method == "load_state_dict";
    return method == "from_pretrained" || frame.file.ends_with("transformers/core_model_loading.py") ||
           contains(frame.file, "safetensors/") ||
           (method == "__init__" && moduleClasses.contains(function.substr(0, dot)));
}

/// What one frame adds to a site.
AllocationSite factsOf(const FrameRecord& frame, const std::set<std::string_view>& moduleClasses)
{
    if (frame.kind == FrameKind::Native)
        return {.isTensorPool = fileName(frame.module) == "libc10_cuda.so", .library = libraryOf(frame)};
    if (frame.kind != FrameKind::Python)
        return {};
    const std::string_view file = frame.file;
    if (makesModel(frame, moduleClasses))
        return {.role = Role::Model};
    if (contains(file, "torch/optim/") &&
        (frame.function.ends_with("_init_group") || frame.function.ends_with("load_state_dict")))
        return {.role = Role::OptimiserState};
    if (contains(file, "torch/autograd/") && (frame.function.ends_with("backward") || frame.function == "grad"))
        return {.role = Role::Backward};
    if (file.ends_with("torch/nn/functional.py") || frame.function.ends_with("_call_impl"))
        return {.role = Role::Forward};
    return {.isTokenCache = file.ends_with("transformers/cache_utils.py")};
}

} // namespace

const AllocationSites& AllocationSites::of(const Run& run)
{
    return run.derived.get<AllocationSites>([&] { return AllocationSites(run); });
}

AllocationSites::AllocationSites(const Run& run)
{
    if (run.memory.empty())
        return;
    std::set<std::string_view> moduleClasses;
    for (const FrameRecord& frame : run.frames) {
        if (frame.kind == FrameKind::Module)
            moduleClasses.insert(frame.function);
    }
    std::vector<AllocationSite> facts;
    facts.reserve(run.frames.size());
    for (const FrameRecord& frame : run.frames)
        facts.push_back(factsOf(frame, moduleClasses));

    const Origins& origins = Origins::of(run);
    m_sites.reserve(run.stacks.size());
    for (const StackNode& node : run.stacks) { // A caller comes before what it calls.
        const Origin& origin = origins.ofAllocation(StackId(m_sites.size()));
        const AllocationSite& added = facts[node.frame.index()];
        AllocationSite site = (*this)[node.parent];
        site.line = origin.line;
        site.module = origin.module.valid() ? run[origin.module].frame : FrameId();
        site.isTensorPool = site.isTensorPool || added.isTensorPool;
        site.isTokenCache = site.isTokenCache || added.isTokenCache;
        site.library = site.library.empty() ? added.library : site.library;
        if (origin.phase == Phase::Backward)
            site.role = Role::Backward;
        else if (added.role != Role::Other && (added.role != Role::Forward || site.role == Role::Other))
            site.role = added.role;
        else if (origin.phase == Phase::Optimiser && site.role != Role::OptimiserState && site.role != Role::Backward)
            site.role = Role::Optimiser;
        else if (run[node.frame].kind == FrameKind::Module)
            site.role = Role::Forward;
        m_sites.push_back(site);
    }
}

std::string_view allocatorName(Allocator allocator)
{
    constexpr std::array names{"cudaMalloc",        "cudaMallocAsync", "cuMemMap",
                               "cudaMallocManaged", "cudaHostAlloc",   "PyTorch"};
    return names.at(static_cast<std::size_t>(allocator));
}

} // namespace wg
