# Stand-ins for NVIDIA's libraries, and a program that uses them. Never installed; see README.md.
set(folder "${PROJECT_BINARY_DIR}/standin")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${folder}")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${folder}")
set(CMAKE_CXX_VISIBILITY_PRESET default)
link_libraries(wg_options wg_nvidia_headers Threads::Threads ${CMAKE_DL_LIBS})

function(standin_library target name major)
    add_library(${target} SHARED ${ARGN})
    set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} SUFFIX ".so.${major}")
endfunction()

wg_sources(sources driver)
standin_library(standin_cuda cuda 1 ${sources})

wg_sources(sources nvml)
standin_library(standin_nvml nvidia-ml 1 ${sources})

add_library(standin_nvperf SHARED nvperf/nvperf.cpp)
set_target_properties(standin_nvperf PROPERTIES OUTPUT_NAME nvperf_host)

wg_sources(sources cupti)
add_library(standin_cupti_code OBJECT ${sources})
standin_library(standin_cupti cupti 13)
standin_library(standin_cupti12 cupti 12)
target_link_libraries(standin_cupti PRIVATE standin_cupti_code standin_cuda)
target_link_libraries(standin_cupti12 PRIVATE standin_cupti_code standin_cuda)
target_link_options(standin_cupti12 PRIVATE "-Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/cupti/cuda12_0.map")

# In a folder of their own, so that they are not found in place of a real PyTorch's.
add_library(standin_c10 SHARED torch/reports.cpp)
add_library(standin_c10_cuda SHARED torch/allocator.cpp)
set_target_properties(standin_c10 PROPERTIES OUTPUT_NAME c10 LIBRARY_OUTPUT_DIRECTORY "${folder}/torch")
set_target_properties(standin_c10_cuda PROPERTIES OUTPUT_NAME c10_cuda LIBRARY_OUTPUT_DIRECTORY "${folder}/torch")
target_link_libraries(standin_c10_cuda PRIVATE standin_c10 standin_cuda)

wg_sources(sources program)
add_executable(standin-program ${sources})
target_link_libraries(standin-program PRIVATE standin_cuda)
target_link_options(standin-program PRIVATE -Wl,--export-dynamic-symbol=clock_gettime)

add_executable(standin-nccl standin_nccl.cpp)
target_link_libraries(standin-nccl PRIVATE standin_cuda ${CMAKE_DL_LIBS})

configure_file(with-standin "${folder}/with-standin" COPYONLY)
add_custom_target(standin DEPENDS standin-program standin_cupti standin_cupti12 standin_nvml standin_nvperf
    standin_c10_cuda standin-nccl)
