#include "tests/standin/driver/driver.h"

#include <deque>
#include <fstream>
#include <iterator>
#include <map>
#include <utility>

using namespace standin;

namespace {

struct Code {
    std::deque<CUmod_st> modules;
    std::deque<CUfunc_st> functions;
    const char* unloadedName = nullptr;
};

struct NamedKernels {
    std::mutex mutex;
    std::map<std::string, CUfunction, std::less<>> byName;
};

void notifyModule(CUpti_CallbackIdResource id, const CUmod_st& module)
{
    // CUPTI's image is valid only during the callback.
    std::string image = module.image;
    CUpti_ModuleResourceData data{.moduleId = 1, .cubinSize = image.size(), .pCubin = image.data()};
    notifyResource(id, currentContext(), &data);
    image.assign(image.size(), '\0');
}

CUresult load(CUmodule* module, std::string image)
{
    if (!currentContext())
        return CUDA_ERROR_INVALID_CONTEXT;
    {
        const std::scoped_lock lock(driverMutex());
        *module = &everlasting<Code>().modules.emplace_back(CUmod_st{std::move(image)});
    }
    notifyModule(CUPTI_CBID_RESOURCE_MODULE_LOADED, **module);
    return CUDA_SUCCESS;
}

} // namespace

std::uint64_t standin::checksum(std::string_view cubin)
{
    return cubin.size();
}

/// The image is any text.
CUresult cuModuleLoadData(CUmodule* module, const void* image)
{
    const cuModuleLoadData_params parameters{module, image};
    ApiCall call(CUPTI_DRIVER_TRACE_CBID_cuModuleLoadData, &parameters);
    return call.end(load(module, static_cast<const char*>(image)));
}

/// The file may be a real cubin.
CUresult cuModuleLoad(CUmodule* module, const char* path)
{
    const cuModuleLoad_params parameters{module, path};
    ApiCall call(CUPTI_DRIVER_TRACE_CBID_cuModuleLoad, &parameters);
    std::ifstream file(path, std::ios::binary);
    return call.end(file ? load(module, {std::istreambuf_iterator<char>(file), {}}) : CUDA_ERROR_FILE_NOT_FOUND);
}

CUresult cuModuleUnload(CUmodule module)
{
    const cuModuleUnload_params parameters{module};
    ApiCall call(CUPTI_DRIVER_TRACE_CBID_cuModuleUnload, &parameters);
    notifyModule(CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING, *module);
    {
        const std::scoped_lock lock(driverMutex());
        auto& code = everlasting<Code>();
        for (const CUfunc_st& function : code.functions) {
            if (function.module == module)
                code.unloadedName = function.staleName ? function.staleName : function.name.c_str();
        }
    }
    return call.end();
}

/// A module has a function of every name.
CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name)
{
    const cuModuleGetFunction_params parameters{function, module, name};
    ApiCall call(CUPTI_DRIVER_TRACE_CBID_cuModuleGetFunction, &parameters);
    if (!module)
        return call.end(CUDA_ERROR_INVALID_HANDLE);
    {
        const std::scoped_lock lock(driverMutex());
        auto& code = everlasting<Code>();
        *function = &code.functions.emplace_back(
            CUfunc_st{name, checksum(module->image), 1, module, std::exchange(code.unloadedName, nullptr)});
    }
    return call.end();
}

CUfunction standinKernel(const char* name)
{
    auto& kernels = everlasting<NamedKernels>();
    const std::scoped_lock lock(kernels.mutex);
    CUfunction& function = kernels.byName[name];
    CUmodule module = nullptr;
    if (!function && cuModuleLoadData(&module, (std::string("code of ") + name).c_str()) == CUDA_SUCCESS)
        cuModuleGetFunction(&function, module, name);
    return function;
}
