add_subdirectory(kube)
add_subdirectory(webhook)
add_subdirectory(agent)
add_subdirectory(monitor)

slicepack_library(slicepack_extender)
slicepack_embed(slicepack_extender SchedulerConfigTemplate scheduler_config.yaml.in)
target_link_libraries(slicepack_extender
  PUBLIC slicepack_kube slicepack_webhook slicepack_monitor spdlog::spdlog
  PRIVATE httplib::httplib OpenSSL::SSL CLI11::CLI11)

add_subdirectory(commands)

add_executable(slicepack main.cc)
target_link_libraries(slicepack PRIVATE slicepack_commands slicepack_agent CLI11::CLI11)
