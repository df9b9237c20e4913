slicepack_library(test_support)
target_link_libraries(test_support PUBLIC slicepack_model GTest::gmock Threads::Threads)
# Shared by every test program: it saves about 3 s of compiling a file.
target_precompile_headers(test_support PRIVATE <gmock/gmock.h> <chrono> <filesystem> <future>)
