add_library(fake_nvml MODULE fake_nvml.cc)
target_include_directories(fake_nvml PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(fake_nvml PRIVATE nlohmann_json::nlohmann_json)
