cmake_minimum_required(VERSION 3.25)
project(Warpglass VERSION 0.1.0 DESCRIPTION "A GPU profiler for CUDA programs" LANGUAGES CXX)

option(WARPGLASS_GUI "Build the window (needs Qt 6)" ON)
option(WARPGLASS_TESTS "Build the tests and benchmarks" ON)
option(WARPGLASS_WERROR "Treat compiler warnings as errors" OFF)

list(APPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/cmake")
include(Targets)
include(Dependencies)

add_subdirectory(core)
add_subdirectory(app/cli)
if(WARPGLASS_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
