slicepack_library(slicepack_model)
target_link_libraries(slicepack_model PRIVATE Boost::headers)
