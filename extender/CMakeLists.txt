add_subdirectory(kube)

slicepack_library(slicepack_extender)
slicepack_embed(slicepack_extender SchedulerConfigTemplate scheduler_config.yaml.in)
target_link_libraries(slicepack_extender
  PUBLIC slicepack_kube slicepack_formats slicepack_policies spdlog::spdlog
  PRIVATE httplib::httplib)

add_executable(slicepack main.cc)
target_link_libraries(slicepack PRIVATE slicepack_extender CLI11::CLI11)
