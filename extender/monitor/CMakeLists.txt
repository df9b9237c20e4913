slicepack_library(slicepack_monitor)
target_link_libraries(slicepack_monitor
  PUBLIC slicepack_formats slicepack_policies
  PRIVATE prometheus-cpp::core)
slicepack_embed(slicepack_monitor DashboardCss web/dashboard.css)
slicepack_embed(slicepack_monitor DashboardJs web/dashboard.js)
target_compile_definitions(slicepack_monitor PRIVATE SLICEPACK_VERSION="${PROJECT_VERSION}")
