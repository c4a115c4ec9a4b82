# NVIDIA's libraries are loaded at run time, so the build needs only their headers: the target wg_nvidia_headers.
# What no CUDA Toolkit here provides is taken from NVIDIA's own packages (packaging/nvidia-packages).

set(WARPGLASS_NVIDIA_DIR "" CACHE PATH "A folder whose include/ has the CUDA 13, CUPTI, NVTX and NVML headers")
option(WARPGLASS_FETCH "Download NVIDIA's packages for what this machine lacks" ON)

set(nvidia_roots "${WARPGLASS_NVIDIA_DIR}" "$ENV{CUDA_HOME}" "$ENV{CUDA_PATH}" /usr/local/cuda /opt/cuda)
list(REMOVE_ITEM nvidia_roots "")

# Sets `out` to the first of the folders `below` a root that holds the file, or to "".
function(wg_find_nvidia out file)
    foreach(root ${nvidia_roots})
        foreach(below ${ARGN})
            if(EXISTS "${root}/${below}/${file}")
                set(${out} "${root}/${below}" PARENT_SCOPE)
                return()
            endif()
        endforeach()
    endforeach()
    set(${out} "" PARENT_SCOPE)
endfunction()

# Sets `out` to the folder of the fetched groups. After a failure, which is a message of this `level`, it is "".
function(wg_fetch_nvidia out level)
    list(JOIN ARGN " " groups)
    set(${out} "" PARENT_SCOPE)
    if(NOT WARPGLASS_FETCH)
        message(${level} "These parts of CUDA 13 are missing: ${groups}. Set WARPGLASS_NVIDIA_DIR to a folder that has "
            "them, or WARPGLASS_FETCH=ON to download them.")
        return()
    endif()
    execute_process(COMMAND "${PROJECT_SOURCE_DIR}/packaging/fetch-nvidia" ${ARGN}
        OUTPUT_VARIABLE folder OUTPUT_STRIP_TRAILING_WHITESPACE RESULT_VARIABLE failed)
    if(failed)
        message(${level} "These parts of CUDA 13 are missing, and could not be downloaded: ${groups}. Run "
            "`packaging/fetch-nvidia ${groups}`, or install the CUDA Toolkit 13, and configure again.")
        return()
    endif()
    set(${out} "${folder}" PARENT_SCOPE)
endfunction()

# Fetches a group, and puts its files that match the patterns where the programs look for them.
function(wg_provide_nvidia group)
    wg_fetch_nvidia(folder WARNING ${group})
    if(NOT folder)
        return()
    endif()
    list(TRANSFORM ARGN PREPEND "${folder}/" OUTPUT_VARIABLE patterns)
    file(GLOB files RELATIVE "${folder}" ${patterns})
    foreach(file ${files})
        cmake_path(GET file PARENT_PATH below)
        file(COPY "${folder}/${file}" DESTINATION "${WARPGLASS_LIBRARY_DIR}/nvidia/${below}")
    endforeach()
endfunction()

function(wg_add_nvidia_headers)
    wg_find_nvidia(cuda cuda.h include)
    wg_find_nvidia(crt crt/host_defines.h include)
    wg_find_nvidia(cupti cupti_range_profiler.h include extras/CUPTI/include)
    wg_find_nvidia(nvtx nvtx3/nvToolsExt.h include)
    wg_find_nvidia(nvml nvml.h include)
    if(cuda AND cupti)
        file(STRINGS "${cuda}/cuda.h" is_cuda13 REGEX "^#define CUDA_VERSION +13[0-9][0-9][0-9]")
        file(STRINGS "${cupti}/cupti_version.h" is_cupti13 REGEX "^#define CUPTI_API_VERSION +13[0-9][0-9][0-9][0-9]")
    endif()

    # Headers of different major releases do not mix.
    if(is_cuda13 AND is_cupti13 AND crt)
        set(folders ${cuda} ${crt} ${cupti} ${nvtx} ${nvml})
        set(missing "")
        foreach(group nvtx nvml)
            if(NOT ${group})
                list(APPEND missing ${group})
            endif()
        endforeach()
    else()
        set(folders "")
        set(missing cuda nvtx nvml)
    endif()
    if(missing)
        wg_fetch_nvidia(fetched FATAL_ERROR ${missing})
        list(APPEND folders "${fetched}/cu13/include")
    endif()
    list(REMOVE_DUPLICATES folders)
    add_library(wg_nvidia_headers INTERFACE)
    target_include_directories(wg_nvidia_headers SYSTEM INTERFACE ${folders})
endfunction()

# Sets `out` to the major version of CUDA that this machine's driver runs, or to 0 without one.
function(wg_driver_cuda out)
    execute_process(COMMAND nvidia-smi --query-gpu=driver_version --format=csv,noheader
        OUTPUT_VARIABLE text ERROR_QUIET TIMEOUT 20)
    if(EXISTS /proc/driver/nvidia/version)
        file(READ /proc/driver/nvidia/version text)
    endif()
    if(NOT text MATCHES "([0-9][0-9][0-9])\\.[0-9]+")
        set(${out} 0 PARENT_SCOPE)
    elseif(CMAKE_MATCH_1 LESS 580)
        set(${out} 12 PARENT_SCOPE)
    else()
        set(${out} 13 PARENT_SCOPE)
    endif()
endfunction()

# Sets WARPGLASS_NVCC to the compiler for the workloads, or to OFF. One is fetched only where there is a GPU for it.
function(wg_choose_nvcc driver_cuda)
    find_program(nvcc nvcc HINTS ${nvidia_roots} PATH_SUFFIXES bin NO_CACHE)
    execute_process(COMMAND "${nvcc}" --version OUTPUT_VARIABLE text ERROR_QUIET)
    # Before 12.4, nvcc refuses the GCC 13 of Ubuntu 24.04.
    if(NOT text MATCHES "release ([0-9]+\\.[0-9]+)" OR CMAKE_MATCH_1 VERSION_LESS 12.4)
        set(nvcc OFF)
    endif()
    if(NOT nvcc AND driver_cuda EQUAL 13)
        wg_fetch_nvidia(fetched WARNING nvcc)
        if(fetched)
            set(nvcc "${fetched}/cu13/bin/nvcc")
        endif()
    endif()
    set(WARPGLASS_NVCC "${nvcc}" PARENT_SCOPE)
endfunction()

wg_add_nvidia_headers()
wg_driver_cuda(driver_cuda)

# WARPGLASS_CUPTI is the real CUPTI 13, which the tests ask for the metrics of each chip.
wg_find_nvidia(cupti_folder libcupti.so.13 lib64 lib extras/CUPTI/lib64)
if(NOT cupti_folder)
    wg_provide_nvidia(cuda cu13/lib/libcupti.so.* cu13/lib/libnvperf_*.so)
    set(cupti_folder "${WARPGLASS_LIBRARY_DIR}/nvidia/cu13/lib")
endif()
set(WARPGLASS_CUPTI "${cupti_folder}/libcupti.so.13")

if(driver_cuda EQUAL 12)
    wg_provide_nvidia(cupti12 cuda_cupti/lib/libcupti.so.* cuda_cupti/lib/libnvperf_*.so)
endif()

find_program(nvdisasm nvdisasm HINTS "$ENV{CUDA_HOME}" /usr/local/cuda PATH_SUFFIXES bin NO_CACHE)
if(NOT nvdisasm)
    wg_provide_nvidia(nvdisasm cu13/bin/nvdisasm)
endif()

if(WARPGLASS_TESTS AND NOT WARPGLASS_NVCC)
    wg_choose_nvcc(${driver_cuda})
endif()

install(DIRECTORY "${WARPGLASS_LIBRARY_DIR}/nvidia" DESTINATION lib/warpglass USE_SOURCE_PERMISSIONS OPTIONAL)
