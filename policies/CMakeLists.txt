slicepack_library(slicepack_policies)
target_link_libraries(slicepack_policies PUBLIC slicepack_model PRIVATE fmt::fmt)
# Its tables are built by loops that only -O3 vectorizes.
target_compile_options(slicepack_policies PRIVATE $<$<CONFIG:Release>:-O3>)
