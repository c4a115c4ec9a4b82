wg_sources(sources .)
add_executable(warpglass-gui ${sources})
set_target_properties(warpglass-gui PROPERTIES AUTOMOC ON UNITY_BUILD ${WARPGLASS_UNITY})
target_link_libraries(warpglass-gui PRIVATE wg_ui_window Qt6::DBus)
qt_add_resources(warpglass-gui icons PREFIX / BASE "${PROJECT_SOURCE_DIR}/resources/icons"
    FILES "${PROJECT_SOURCE_DIR}/resources/icons/warpglass.png")
wg_optimize_less(warpglass-gui)
add_dependencies(warpglass-gui warpglass)
install(TARGETS warpglass-gui)
