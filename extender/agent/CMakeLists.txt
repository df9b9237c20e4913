slicepack_library(slicepack_agent)
target_link_libraries(slicepack_agent
  PUBLIC slicepack_kube
  PRIVATE CLI11::CLI11 spdlog::spdlog ${CMAKE_DL_LIBS})
