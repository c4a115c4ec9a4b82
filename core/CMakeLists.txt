# The injected library takes only some files of these two. The others need shared libraries.
wg_library(base RECURSE NO_UNITY PUBLIC Threads::Threads fmt::fmt PRIVATE ${CMAKE_DL_LIBS} ${WARPGLASS_IBERTY})
target_include_directories(wg_base SYSTEM PUBLIC "${WARPGLASS_XXHASH_INCLUDE}"
    PRIVATE "${WARPGLASS_UTF8_INCLUDE}" "${WARPGLASS_IBERTY_INCLUDE}")
set_source_files_properties(base/system/install.cpp PROPERTIES COMPILE_DEFINITIONS WARPGLASS_VERSION="${PROJECT_VERSION}")
wg_library(format RECURSE NO_UNITY PUBLIC wg_base PRIVATE PkgConfig::zstd)

wg_library(code PUBLIC wg_format PRIVATE PkgConfig::elfutils)

wg_library(capture/cupti PUBLIC wg_format wg_nvidia_headers)
wg_library(capture/context PUBLIC wg_capture_cupti)
wg_library(capture/trace PUBLIC wg_capture_context)
wg_library(capture/sampling PUBLIC wg_capture_context)
wg_library(capture/stacks PUBLIC wg_capture_context PRIVATE ${CMAKE_DL_LIBS})
wg_library(capture/frameworks PUBLIC wg_capture_stacks PRIVATE ${CMAKE_DL_LIBS})
wg_library(capture/parallel PUBLIC wg_capture_stacks PRIVATE ${CMAKE_DL_LIBS})
wg_library(capture/memory PUBLIC wg_capture_context)
wg_library(capture/counters PUBLIC wg_capture_trace wg_capture_sampling)
wg_library(capture/plan PUBLIC wg_capture_counters wg_capture_frameworks wg_capture_memory)

wg_library(record/cpu PUBLIC wg_format)
wg_library(record PUBLIC wg_record_cpu PRIVATE wg_code wg_capture_plan)
wg_library(record/remote PUBLIC wg_record)

wg_library(store RECURSE PUBLIC wg_format)
wg_library(model RECURSE PUBLIC wg_store)
# The model tells it how far apart the clocks of a job's hosts are.
wg_library(load RECURSE PUBLIC wg_store PRIVATE wg_model simdjson::simdjson SQLite::SQLite3 ZLIB::ZLIB)
wg_library(analysis RECURSE PUBLIC wg_model wg_code PRIVATE wg_nvidia_headers)
wg_library(advice RECURSE PUBLIC wg_analysis)
wg_library(compare PUBLIC wg_advice)
wg_library(tables PUBLIC wg_advice)
wg_library(export PUBLIC wg_tables wg_compare wg_load PRIVATE nlohmann_json::nlohmann_json)
wg_optimize_less(wg_tables wg_record_remote)

# The library that the CUDA driver loads into the target. It carries its own C++ runtime and exports only its entry
# points, so it cannot clash with the target's libraries. It is never unloaded: CUPTI and NVTX hold its callbacks.
wg_sources(inject_sources capture/inject)
add_library(warpglass-inject MODULE ${inject_sources})
target_link_libraries(warpglass-inject PRIVATE wg_capture_plan wg_capture_parallel)
target_link_options(warpglass-inject PRIVATE -Wl,-z,nodelete -Wl,--no-undefined
    "-Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/capture/inject/exports.map")
if(NOT CMAKE_BUILD_TYPE STREQUAL Tsan) # ThreadSanitizer cannot see the locks of a private runtime.
    target_link_options(warpglass-inject PRIVATE -static-libstdc++ -static-libgcc)
endif()
set_target_properties(warpglass-inject PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${WARPGLASS_LIBRARY_DIR}"
    LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/capture/inject/exports.map")
install(TARGETS warpglass-inject LIBRARY DESTINATION lib/warpglass)

# `record` preloads one of these beside it, for the collector of that name.
foreach(collector mpi openmp)
    add_library(warpglass-${collector} MODULE capture/preload/${collector}.cpp)
    target_include_directories(warpglass-${collector} PRIVATE "${PROJECT_SOURCE_DIR}")
    target_link_options(warpglass-${collector} PRIVATE -nostdlib)
    set_target_properties(warpglass-${collector} PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${WARPGLASS_LIBRARY_DIR}")
    add_dependencies(warpglass-inject warpglass-${collector})
    install(TARGETS warpglass-${collector} LIBRARY DESTINATION lib/warpglass)
endforeach()
