slicepack_library(slicepack_agent)
target_link_libraries(slicepack_agent
  PUBLIC slicepack_extender
  PRIVATE CLI11::CLI11 prometheus-cpp::core ${CMAKE_DL_LIBS})
