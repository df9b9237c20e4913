slicepack_library(slicepack_formats)
target_link_libraries(slicepack_formats
  PUBLIC slicepack_model fmt::fmt nlohmann_json::nlohmann_json
  PRIVATE simdjson::simdjson yaml-cpp::yaml-cpp)
slicepack_embed(slicepack_formats CatalogYaml catalog.yaml)
slicepack_embed(slicepack_formats PageCss web/page.css)
slicepack_embed(slicepack_formats PageJs web/page.js)
slicepack_embed(slicepack_formats GpuMapCss web/gpu_map.css)
slicepack_embed(slicepack_formats GpuMapNodeJs web/gpu_map_node.js)
slicepack_embed(slicepack_formats GpuMapJs web/gpu_map.js)
