wg_library(kit/theme QT PUBLIC Qt6::Widgets wg_base)
wg_library(kit/models QT PUBLIC wg_ui_kit_theme wg_export)
wg_library(kit/widgets QT PUBLIC wg_ui_kit_models)
wg_library(kit/charts QT PUBLIC wg_ui_kit_widgets PRIVATE Qt6::Charts)
wg_library(document QT PUBLIC wg_ui_kit_theme wg_export)
wg_library(page QT PUBLIC wg_ui_document wg_ui_kit_charts)

# One folder for each page. A page names those whose widgets it shows.
foreach(page advice flame hotspots kernels launch metrics timeline)
    wg_library(${page} RECURSE QT PUBLIC wg_ui_page)
endforeach()
wg_library(steps QT PUBLIC wg_ui_kernels)
wg_library(operators QT PUBLIC wg_ui_metrics)
wg_library(memory QT PUBLIC wg_ui_flame)
wg_library(ranks QT PUBLIC wg_ui_timeline)
wg_library(overview QT PUBLIC wg_ui_advice wg_ui_operators wg_ui_ranks wg_ui_steps)
wg_library(compare QT PUBLIC wg_ui_advice wg_ui_flame wg_ui_metrics wg_ui_timeline)

wg_library(window QT PUBLIC wg_ui_compare wg_ui_hotspots wg_ui_launch wg_ui_memory wg_ui_overview)

wg_optimize_less(wg_ui_kit_widgets wg_ui_kit_charts wg_ui_document wg_ui_page wg_ui_advice wg_ui_kernels wg_ui_launch
    wg_ui_metrics wg_ui_operators wg_ui_overview wg_ui_compare wg_ui_window)
