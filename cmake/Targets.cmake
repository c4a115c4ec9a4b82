# Compiler settings, and the functions that turn a folder into a target.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

# The build tree has the layout of an install, so programs find their library and examples the same way in both.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
set(WARPGLASS_LIBRARY_DIR "${PROJECT_BINARY_DIR}/lib/warpglass")

find_program(CCACHE_PROGRAM ccache)
if(CCACHE_PROGRAM AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
    # With a base folder, checkouts in different places share their results.
    set(CMAKE_CXX_COMPILER_LAUNCHER env "CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}" "${CCACHE_PROGRAM}")
endif()

add_library(wg_options INTERFACE)
target_include_directories(wg_options INTERFACE "${PROJECT_SOURCE_DIR}")
target_compile_options(wg_options INTERFACE
    -Wall -Wextra -Wpedantic -Wshadow -Wnon-virtual-dtor -Woverloaded-virtual
    -Wno-missing-field-initializers # Designated initialisers leave fields at their defaults on purpose.
    $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict> # GCC 12 reports std::string concatenation (GCC bug 105651).
    $<$<BOOL:${WARPGLASS_WERROR}>:-Werror>)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 13)
    # It reports any function that takes a temporary and returns a reference.
    target_compile_options(wg_options INTERFACE -Wno-dangling-reference)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND WARPGLASS_UNITY)
    target_compile_options(wg_options INTERFACE
        -Wno-subobject-linkage           # It takes each included source file for a header.
        --param=ggc-min-heapsize=700000) # Collecting garbage only from 700 MB on saves a tenth of the time.
endif()
target_link_options(wg_options INTERFACE -Wl,--as-needed)

# Sets `out` to the C++ sources in the given folders.
function(wg_sources out)
    list(TRANSFORM ARGN APPEND "/*.cpp" OUTPUT_VARIABLE patterns)
    file(GLOB sources CONFIGURE_DEPENDS ${patterns})
    set(${out} ${sources} PARENT_SCOPE)
endfunction()

# For code that handles rows and widgets, not events: -O1 compiles a third faster.
function(wg_optimize_less)
    foreach(target ${ARGN})
        target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
    endforeach()
endfunction()

# wg_library(folder [RECURSE] [QT] [NO_UNITY] [PUBLIC targets...] [PRIVATE targets...]) makes a static library of a
# folder, with its subfolders for RECURSE. core/store gives wg_store, core/capture/trace wg_capture_trace.
# The build fails if one of its files includes a header of a library that it does not depend on.
# The files of each folder are compiled as one, so names in their anonymous namespaces must differ.
function(wg_library folder)
    cmake_parse_arguments(ARG "RECURSE;QT;NO_UNITY" "" "PUBLIC;PRIVATE" ${ARGN})
    file(RELATIVE_PATH path "${PROJECT_SOURCE_DIR}" "${CMAKE_CURRENT_SOURCE_DIR}/${folder}")
    string(REGEX REPLACE "^(core|tests)/" "" name "${path}")
    string(REPLACE / _ target "wg_${name}")
    if(ARG_RECURSE)
        file(GLOB_RECURSE files CONFIGURE_DEPENDS ${folder}/*.cpp ${folder}/*.h)
        set(visible "${path}/.*")
    else()
        file(GLOB files CONFIGURE_DEPENDS ${folder}/*.cpp ${folder}/*.h)
        set(visible "${path}/[^/]*")
    endif()
    foreach(dependency ${ARG_PUBLIC} ${ARG_PRIVATE})
        get_property(inherited GLOBAL PROPERTY ${dependency}_VISIBLE_HEADERS)
        list(APPEND visible ${inherited})
    endforeach()
    list(REMOVE_DUPLICATES visible)
    set_property(GLOBAL PROPERTY ${target}_VISIBLE_HEADERS ${visible})

    set(script "${PROJECT_SOURCE_DIR}/cmake/CheckIncludes.cmake")
    add_custom_command(OUTPUT ${target}.checked
        COMMAND "${CMAKE_COMMAND}" "-DLIBRARY=${target}" "-DVISIBLE=${visible}" "-DFILES=${files}" -P "${script}"
        COMMAND "${CMAKE_COMMAND}" -E touch ${target}.checked
        DEPENDS ${files} "${script}" COMMENT "Checking the includes of ${path}" VERBATIM)
    add_library(${target} STATIC ${files} ${target}.checked)
    set_target_properties(${target} PROPERTIES AUTOMOC ${ARG_QT})
    if(WARPGLASS_UNITY AND NOT ARG_NO_UNITY)
        set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
        foreach(file ${files})
            cmake_path(GET file PARENT_PATH group)
            cmake_path(GET group FILENAME group)
            set_source_files_properties("${file}" PROPERTIES UNITY_GROUP ${group})
        endforeach()
    endif()
    target_link_libraries(${target} PUBLIC wg_options ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
endfunction()
