# The package is laid out in build/python as it is in a wheel, so the tests import it from there.
set(package "${PROJECT_BINARY_DIR}/python/warpglass")

wg_sources(sources native)
nanobind_add_module(_core STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(_core PRIVATE wg_record wg_capture_plan wg_export)
# Frameworks bring their own copies of common libraries, so nothing but the module's entry point is exported.
target_link_options(_core PRIVATE -Wl,--exclude-libs,ALL)
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${package}")

file(GLOB files CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *.py warpglass/*.py warpglass/*.pyi warpglass/py.typed)
foreach(file ${files})
    configure_file(${file} "${PROJECT_BINARY_DIR}/python/${file}" COPYONLY)
endforeach()

if(SKBUILD)
    install(TARGETS _core LIBRARY DESTINATION warpglass COMPONENT python)
    install(TARGETS warpglass RUNTIME DESTINATION warpglass/bin COMPONENT python)
    install(TARGETS warpglass-inject warpglass-mpi warpglass-openmp
        LIBRARY DESTINATION warpglass/lib/warpglass COMPONENT python)
    if(WARPGLASS_THIRD_PARTY_LICENCES)
        install(DIRECTORY "${WARPGLASS_THIRD_PARTY_LICENCES}/" DESTINATION warpglass/third-party COMPONENT python)
    endif()
    foreach(file ${files})
        cmake_path(GET file PARENT_PATH folder)
        install(FILES ${file} DESTINATION "./${folder}" COMPONENT python)
    endforeach()
endif()
