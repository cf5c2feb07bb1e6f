find_package(GTest REQUIRED)
include(GoogleTest)

add_executable(kernel_tests attention_test.cc conv_test.cc copy_test.cc elementwise_test.cc gemm_test.cc hard_inputs.cc
                            harness.cc reduce_test.cc resample_test.cc rowwise_test.cc thread_pool_test.cc)
target_link_libraries(kernel_tests PRIVATE graphfuse::kernels GTest::gtest_main hwy::hwy)
graphfuse_compile_options(kernel_tests)
gtest_discover_tests(kernel_tests)
