# The workloads need nvcc, which the product does not.
find_program(WARPGLASS_NVCC nvcc HINTS "${WARPGLASS_NVIDIA_DIR}" ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda PATH_SUFFIXES bin)
if(NOT WARPGLASS_NVCC)
    message(STATUS "nvcc was not found: the CUDA workloads are not built")
    return()
endif()

# Machine code for Hopper, and PTX that the driver compiles for any other GPU from Turing on.
set(targets -gencode=arch=compute_90,code=sm_90 -gencode=arch=compute_75,code=compute_75)
cmake_path(GET WARPGLASS_NVCC PARENT_PATH nvcc_bin)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cu)
file(GLOB_RECURSE headers CONFIGURE_DEPENDS *.h)
foreach(source ${sources})
    cmake_path(GET source STEM name)
    set(program "${PROJECT_BINARY_DIR}/workloads/${name}")
    set(libraries "")
    if(name MATCHES "^blas")
        find_file(WARPGLASS_CUBLAS_HEADER cublas_v2.h HINTS "${nvcc_bin}/../include")
        if(NOT WARPGLASS_CUBLAS_HEADER)
            continue()
        endif()
        set(libraries -lcublas)
    elseif(name STREQUAL device_launches)
        set(libraries -rdc=true)
    elseif(name STREQUAL memory_leaks)
        set(libraries -g)
    endif()
    add_custom_command(OUTPUT "${program}" DEPENDS "${source}" ${headers} COMMENT "Building workload ${name}" VERBATIM
        COMMAND "${CMAKE_COMMAND}" -E make_directory "${PROJECT_BINARY_DIR}/workloads"
        COMMAND "${WARPGLASS_NVCC}" -std=c++17 -O2 -lineinfo ${targets} -ccbin "${CMAKE_CXX_COMPILER}"
                "-I${CMAKE_CURRENT_SOURCE_DIR}" "-L${nvcc_bin}/../lib" "${source}" ${libraries} -o "${program}")
    list(APPEND programs "${program}")
endforeach()
add_custom_target(workloads ALL DEPENDS ${programs})
