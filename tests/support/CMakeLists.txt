slicepack_library(test_support)
target_link_libraries(test_support PUBLIC slicepack_model GTest::gmock Threads::Threads)
