# `warpglass record` without the analysis, which would triple the time that the instrumented build takes.
add_executable(bare-recorder bare_recorder.cpp)
target_link_libraries(bare-recorder PRIVATE wg_record)
add_dependencies(bare-recorder warpglass-inject)

add_library(timed_lock OBJECT timed_lock.cpp)
target_link_libraries(timed_lock PRIVATE wg_options)
if(CMAKE_BUILD_TYPE STREQUAL Tsan)
    target_link_libraries(warpglass-inject PRIVATE timed_lock)
    target_link_options(warpglass-inject PRIVATE -Wl,--wrap=pthread_mutex_clocklock)
endif()
