# The same targets serve libFuzzer (./run) and a quick seeded test in the ordinary build.
wg_sources(sources .)
add_library(wg_fuzz STATIC ${sources})
target_link_libraries(wg_fuzz PUBLIC wg_support wg_export)

wg_sources(sources seeded)
add_executable(fuzz-tests ${sources})
target_link_libraries(fuzz-tests PRIVATE wg_fuzz GTest::gtest_main)
add_test(NAME fuzz COMMAND fuzz-tests --gtest_brief=1)

# Every build compiles these, so that they cannot go stale.
add_library(fuzz_entry_points OBJECT libfuzzer/entry_points.cpp)
target_link_libraries(fuzz_entry_points PUBLIC wg_fuzz)
if(CMAKE_BUILD_TYPE STREQUAL Fuzz)
    add_executable(fuzzer)
    target_link_libraries(fuzzer PRIVATE fuzz_entry_points)
    target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
    # Steps through the harness and its mutators are no progress.
    target_compile_options(wg_fuzz PRIVATE -fno-sanitize=fuzzer-no-link)
endif()
