# One libFuzzer program, for `make fuzz`. Other builds only know its sources, for the linter.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
# The two sources spare it from compiling the whole server.
add_executable(fuzzer EXCLUDE_FROM_ALL ${sources} ${PROJECT_SOURCE_DIR}/extender/verbs.cc
                                       ${PROJECT_SOURCE_DIR}/extender/object_name.cc)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
target_link_libraries(fuzzer PRIVATE slicepack_formats)
