# The workloads need nvcc, which the product does not.
find_program(WARPGLASS_NVCC nvcc HINTS "${WARPGLASS_NVIDIA_DIR}" ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda PATH_SUFFIXES bin)
if(NOT WARPGLASS_NVCC)
    message(STATUS "nvcc was not found: the CUDA workloads are not built")
    return()
endif()

# Machine code for Hopper, and PTX that the driver compiles for any other GPU from Turing on.
set(targets -gencode=arch=compute_90,code=sm_90 -gencode=arch=compute_75,code=compute_75)
cmake_path(GET WARPGLASS_NVCC PARENT_PATH nvcc_bin)
file(GLOB sources CONFIGURE_DEPENDS *.cu)
foreach(source ${sources})
    cmake_path(GET source STEM name)
    set(program "${PROJECT_BINARY_DIR}/workloads/${name}")
    add_custom_command(OUTPUT "${program}" DEPENDS "${source}" workload.h COMMENT "Building workload ${name}" VERBATIM
        COMMAND "${CMAKE_COMMAND}" -E make_directory "${PROJECT_BINARY_DIR}/workloads"
        COMMAND "${WARPGLASS_NVCC}" -std=c++17 -O2 -lineinfo ${targets} -ccbin "${CMAKE_CXX_COMPILER}"
                "-L${nvcc_bin}/../lib" "${source}" -o "${program}")
    list(APPEND programs "${program}")
endforeach()
add_custom_target(workloads ALL DEPENDS ${programs})
