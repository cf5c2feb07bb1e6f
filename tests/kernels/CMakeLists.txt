find_package(GTest REQUIRED)
include(GoogleTest)

add_executable(kernel_tests copy_test.cc elementwise_test.cc gemm_test.cc harness.cc rowwise_test.cc thread_pool_test.cc)
target_link_libraries(kernel_tests PRIVATE graphfuse::kernels GTest::gtest_main hwy::hwy)
graphfuse_compile_options(kernel_tests)
gtest_discover_tests(kernel_tests)
