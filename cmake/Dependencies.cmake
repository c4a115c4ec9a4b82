# Finds what the build needs. All that is missing is named in one error, with the packages that provide it.

set(missing_apt "")
set(missing_dnf "")

# wg_need(found apt-packages dnf-packages)
macro(wg_need found apt dnf)
    if(NOT ${found})
        string(APPEND missing_apt " ${apt}")
        string(APPEND missing_dnf " ${dnf}")
    endif()
endmacro()

if((CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 12) OR
   (CMAKE_CXX_COMPILER_ID STREQUAL Clang AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16))
    message(FATAL_ERROR "Warpglass needs GCC 12 or Clang 16, or later, and ${CMAKE_CXX_COMPILER} is version "
        "${CMAKE_CXX_COMPILER_VERSION}. Install g++-12 (apt) or gcc-toolset-12 (dnf), and set CXX to it.")
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig QUIET)
wg_need(PKG_CONFIG_FOUND pkgconf pkgconf-pkg-config)
find_package(fmt QUIET)
wg_need(fmt_FOUND libfmt-dev fmt-devel)
find_package(CLI11 QUIET)
wg_need(CLI11_FOUND libcli11-dev cli11-devel)
find_package(nlohmann_json QUIET)
wg_need(nlohmann_json_FOUND nlohmann-json3-dev json-devel)
find_package(simdjson QUIET)
wg_need(simdjson_FOUND libsimdjson-dev simdjson-devel)
find_package(SQLite3 QUIET)
wg_need(SQLite3_FOUND libsqlite3-dev sqlite-devel)
find_package(ZLIB QUIET)
wg_need(ZLIB_FOUND zlib1g-dev zlib-devel)
pkg_check_modules(zstd QUIET IMPORTED_TARGET libzstd)
wg_need(zstd_FOUND libzstd-dev libzstd-devel)
pkg_check_modules(elfutils QUIET IMPORTED_TARGET libelf libdw)
wg_need(elfutils_FOUND "libelf-dev libdw-dev" elfutils-devel)

# The injected library must need no shared library, so these three are compiled into it.
find_path(WARPGLASS_XXHASH_INCLUDE xxhash.h)
wg_need(WARPGLASS_XXHASH_INCLUDE libxxhash-dev xxhash-devel)
find_path(WARPGLASS_UTF8_INCLUDE utf8.h PATH_SUFFIXES utf8cpp)
wg_need(WARPGLASS_UTF8_INCLUDE libutfcpp-dev utf8cpp-devel)
find_library(WARPGLASS_IBERTY libiberty.a) # For its demangler, which has no limit on a name's length.
find_path(WARPGLASS_IBERTY_INCLUDE demangle.h PATH_SUFFIXES libiberty)
wg_need(WARPGLASS_IBERTY libiberty-dev binutils-devel)

if(WARPGLASS_GUI)
    find_package(Qt6 6.4 QUIET COMPONENTS Widgets Charts DBus)
    wg_need(Qt6_FOUND "qt6-base-dev qt6-charts-dev libqt6opengl6-dev libgl-dev" "qt6-qtbase-devel qt6-qtcharts-devel")
endif()
if(WARPGLASS_PYTHON)
    # pip's build asks for the stable ABI from Python 3.12 on.
    find_package(Python 3.10 QUIET COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
    wg_need(Python_FOUND python3-dev python3-devel)
endif()
if(WARPGLASS_TESTS)
    find_package(GTest QUIET)
    wg_need(GTest_FOUND "libgtest-dev libgmock-dev" "gtest-devel gmock-devel")
endif()

if(missing_apt)
    message(FATAL_ERROR "Warpglass cannot be built, because libraries are missing or too old. Install them:\n"
        "  Debian, Ubuntu:           sudo apt-get install${missing_apt}\n"
        "  Fedora, RHEL with EPEL:   sudo dnf install${missing_dnf}\n")
endif()

include(Nvidia)
