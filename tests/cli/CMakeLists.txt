add_executable(dump-run dump_run.cpp)
target_link_libraries(dump-run PRIVATE wg_load nlohmann_json::nlohmann_json)
set_target_properties(dump-run PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/standin")
add_dependencies(standin dump-run)

# A test for each file, so that CTest can run them side by side.
file(GLOB files CONFIGURE_DEPENDS test_*.py)
foreach(file ${files})
    string(REGEX REPLACE ".*/test_(.*)\\.py$" "\\1" topic "${file}")
    wg_pytest(cli.${topic} "${file}" cli)
endforeach()
