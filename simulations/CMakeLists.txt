slicepack_library(slicepack_simulations input engine report)
target_sources(slicepack_simulations PRIVATE commands.cc study.cc)
slicepack_embed(slicepack_simulations BuiltInScenario scenarios/built-in.yaml)
slicepack_embed(slicepack_simulations ReportCss report/web/report.css)
slicepack_embed(slicepack_simulations CurvesJs report/web/curves.js)
slicepack_embed(slicepack_simulations ListingsJs report/web/listings.js)
slicepack_embed(slicepack_simulations ReportJs report/web/report.js)
target_link_libraries(slicepack_simulations
  PUBLIC slicepack_formats slicepack_policies
  PRIVATE csv::csv Threads::Threads)
target_compile_definitions(slicepack_simulations PUBLIC SLICEPACK_VERSION="${PROJECT_VERSION}")

slicepack_library(slicepack_capacity capacity)
target_link_libraries(slicepack_capacity PUBLIC slicepack_simulations)

add_executable(slicepack-sim main.cc)
target_link_libraries(slicepack-sim PRIVATE slicepack_capacity CLI11::CLI11)

# Where the links of docs/ lead.
install(DIRECTORY scenarios examples DESTINATION ${CMAKE_INSTALL_DOCDIR}/simulations)
