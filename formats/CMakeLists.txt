slicepack_library(slicepack_formats)
target_link_libraries(slicepack_formats
  PUBLIC slicepack_model fmt::fmt nlohmann_json::nlohmann_json
  PRIVATE yaml-cpp::yaml-cpp)
slicepack_embed(slicepack_formats CatalogYaml catalog.yaml)
