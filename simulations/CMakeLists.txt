slicepack_library(slicepack_simulations)
slicepack_embed(slicepack_simulations BuiltInScenario scenarios/built-in.yaml)
target_link_libraries(slicepack_simulations
  PUBLIC slicepack_formats slicepack_policies
  PRIVATE csv::csv)

# Where the links of docs/ lead.
install(DIRECTORY scenarios DESTINATION ${CMAKE_INSTALL_DOCDIR}/simulations)
