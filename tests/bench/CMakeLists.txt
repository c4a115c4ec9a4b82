# Measurements, not tests: CTest runs only advice-score, which times nothing. README.md has the commands.
add_executable(live-latency live_latency.cpp stage.cpp)
target_link_libraries(live-latency PRIVATE wg_ui_window)
add_dependencies(live-latency warpglass warpglass-inject)

add_executable(listing-speed listing_speed.cpp stage.cpp)
target_link_libraries(listing-speed PRIVATE wg_ui_window)

add_executable(memory-speed memory_speed.cpp stage.cpp)
target_link_libraries(memory-speed PRIVATE wg_ui_window)

add_executable(job-speed job_speed.cpp stage.cpp)
target_link_libraries(job-speed PRIVATE wg_ui_window wg_support)

find_package(benchmark QUIET)
if(benchmark_FOUND)
    add_executable(timeline-bench timeline_bench.cpp generated_run.cpp stage.cpp)
    target_link_libraries(timeline-bench PRIVATE wg_ui_window benchmark::benchmark)
    add_executable(compare-bench compare_bench.cpp generated_run.cpp)
    target_link_libraries(compare-bench PRIVATE wg_export benchmark::benchmark)
else()
    message(STATUS "Google Benchmark is not installed, so timeline-bench and compare-bench are not built")
endif()

add_executable(flame-bench flame_bench.cpp generated_run.cpp)
target_link_libraries(flame-bench PRIVATE wg_analysis wg_load)

add_executable(advice-bench advice_bench.cpp generated_run.cpp)
target_link_libraries(advice-bench PRIVATE wg_advice wg_load)

add_executable(advice-score advice_score.cpp)
target_link_libraries(advice-score PRIVATE wg_advice wg_load nlohmann_json::nlohmann_json)
add_test(NAME advice-score COMMAND advice-score workloads/pairs/cases.json fixtures/pairs
    WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}/tests")
set_tests_properties(advice-score PROPERTIES SKIP_RETURN_CODE 77)

add_library(cupti-floor MODULE cupti_floor.cpp)
target_link_libraries(cupti-floor PRIVATE wg_options wg_nvidia_headers "${WARPGLASS_CUPTI}")
set_target_properties(cupti-floor PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/workloads")
