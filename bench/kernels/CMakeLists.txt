find_package(benchmark REQUIRED)

add_executable(kernel_bench encoder_bench.cc fma_peak.cc gemm_bench.cc measure.cc)
# Highway finds the file that it compiles for each target on the include path.
target_include_directories(kernel_bench PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(kernel_bench PRIVATE graphfuse::kernels benchmark::benchmark_main hwy::hwy)
graphfuse_compile_options(kernel_bench)
