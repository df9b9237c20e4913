slicepack_library(slicepack_simulations)
slicepack_embed(slicepack_simulations BuiltInScenario scenarios/built-in.yaml)
slicepack_embed(slicepack_simulations ReportCss web/report.css)
slicepack_embed(slicepack_simulations CurvesJs web/curves.js)
slicepack_embed(slicepack_simulations ReportJs web/report.js)
target_link_libraries(slicepack_simulations
  PUBLIC slicepack_formats slicepack_policies
  PRIVATE csv::csv Threads::Threads)
target_compile_definitions(slicepack_simulations PUBLIC SLICEPACK_VERSION="${PROJECT_VERSION}")

add_subdirectory(capacity)

add_executable(slicepack-sim main.cc)
target_link_libraries(slicepack-sim PRIVATE slicepack_capacity CLI11::CLI11)

# Where the links of docs/ lead.
install(DIRECTORY scenarios examples DESTINATION ${CMAKE_INSTALL_DOCDIR}/simulations)
