slicepack_library(slicepack_kube)
target_link_libraries(slicepack_kube
  PUBLIC slicepack_formats Threads::Threads
  PRIVATE httplib::httplib OpenSSL::SSL OpenSSL::Crypto spdlog::spdlog)
target_compile_definitions(slicepack_kube PUBLIC SLICEPACK_VERSION="${PROJECT_VERSION}")
