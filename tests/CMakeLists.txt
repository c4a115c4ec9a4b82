include(Pytest)

wg_library(support PUBLIC wg_load wg_code GTest::gtest GTest::gmock)
set_source_files_properties(support/test_files.cpp PROPERTIES
    COMPILE_DEFINITIONS WARPGLASS_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

wg_sources(core_tests core)
add_executable(core-tests ${core_tests})
target_link_libraries(core-tests PRIVATE wg_support wg_export wg_record wg_capture_plan GTest::gtest_main)
add_test(NAME core COMMAND core-tests --gtest_brief=1)
set_tests_properties(core PROPERTIES ENVIRONMENT "WARPGLASS_REAL_CUPTI=${WARPGLASS_CUPTI}")

if(WARPGLASS_GUI)
    add_subdirectory(ui)
    add_subdirectory(bench)
endif()

add_subdirectory(fuzz)
add_subdirectory(races)
add_subdirectory(workloads)
add_subdirectory(standin)
add_subdirectory(cli)

if(WARPGLASS_PYTHON)
    add_test(NAME python COMMAND "${Python_EXECUTABLE}" -m pytest -q --color=no -p no:cacheprovider
        "${CMAKE_CURRENT_SOURCE_DIR}/python")
    set_tests_properties(python PROPERTIES LABELS python ENVIRONMENT "WARPGLASS_BUILD=${PROJECT_BINARY_DIR}"
        # Where the build puts an nvdisasm that it had to fetch. Only the programs look there by themselves.
        ENVIRONMENT_MODIFICATION "PATH=path_list_append:${WARPGLASS_LIBRARY_DIR}/nvidia/cu13/bin")
endif()

wg_pytest(gpu "${CMAKE_CURRENT_SOURCE_DIR}/gpu" gpu)
set_tests_properties(gpu PROPERTIES RUN_SERIAL ON) # One process at a time can have the counters.
wg_pytest(packaging "${CMAKE_CURRENT_SOURCE_DIR}/packaging" packaging)
wg_pytest(torch "${CMAKE_CURRENT_SOURCE_DIR}/torch" cli)
