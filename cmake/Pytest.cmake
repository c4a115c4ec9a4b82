# WARPGLASS_PYTEST may name the pytest of another Python, such as one that has PyTorch.
find_program(WARPGLASS_PYTEST NAMES pytest pytest-3)
if(NOT WARPGLASS_PYTEST)
    message(WARNING "pytest was not found, so the tests that use it will fail: sudo apt-get install python3-pytest")
endif()

# wg_pytest(name path label) runs pytest on a file or folder. If all of its tests skip, CTest shows it as skipped.
function(wg_pytest name path label)
    add_test(NAME ${name} COMMAND "${WARPGLASS_PYTEST}" -q -rs --color=no -p no:cacheprovider "${path}")
    set_tests_properties(${name} PROPERTIES LABELS ${label} TIMEOUT 1500
        SKIP_REGULAR_EXPRESSION "\n[0-9]+ skipped in [0-9]"
        ENVIRONMENT "WARPGLASS_BUILD=${PROJECT_BINARY_DIR};WARPGLASS_REAL_CUPTI=${WARPGLASS_CUPTI}")
endfunction()
