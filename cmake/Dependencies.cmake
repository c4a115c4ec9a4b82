find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(fmt REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)
pkg_check_modules(xxhash REQUIRED libxxhash) # Used inline: the injected library must need no shared library.
pkg_check_modules(elfutils REQUIRED IMPORTED_TARGET libelf libdw)

# NVIDIA's libraries are loaded at run time; the build needs only their headers.
set(WARPGLASS_NVIDIA_DIR "" CACHE PATH "A folder whose include/ has the CUDA 13, CUPTI, NVTX and NVML headers")
add_library(wg_nvidia_headers INTERFACE)
foreach(header cuda.h crt/host_defines.h cupti_range_profiler.h nvtx3/nvToolsExt.h nvml.h)
    string(MAKE_C_IDENTIFIER "WARPGLASS_DIR_OF_${header}" found)
    find_path(${found} ${header} REQUIRED
        HINTS "${WARPGLASS_NVIDIA_DIR}" ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda
        PATH_SUFFIXES include extras/CUPTI/include)
    target_include_directories(wg_nvidia_headers SYSTEM INTERFACE "${${found}}")
endforeach()
