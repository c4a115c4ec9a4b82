# The example recordings, where the programs look for them in a build and in an install.
file(GLOB examples CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/resources/examples/*.wgp")
foreach(example ${examples})
    cmake_path(GET example FILENAME name)
    configure_file("${example}" "${PROJECT_BINARY_DIR}/share/warpglass/examples/${name}" COPYONLY NO_SOURCE_PERMISSIONS)
endforeach()
install(FILES ${examples} DESTINATION share/warpglass/examples)
