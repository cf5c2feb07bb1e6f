# Loaded by harness.py, so that our kernels and PyTorch's are timed in one process.
add_library(cuda_bench MODULE entry_points.cc paddle_style.cu)
graphfuse_cuda_sources(paddle_style.cu ARCHITECTURES 75-virtual 90-real)
graphfuse_compile_options(cuda_bench)
# Debian's archives of Abseil cannot go into a shared library, so this names the shared ones itself.
pkg_check_modules(shared_absl REQUIRED IMPORTED_TARGET absl_statusor)
target_include_directories(cuda_bench PRIVATE ${PROJECT_BINARY_DIR}/include/kernels)
target_link_libraries(cuda_bench PRIVATE $<TARGET_FILE:graphfuse_cuda_kernels> PkgConfig::shared_absl CUDA::cudart_static)
add_dependencies(cuda_bench graphfuse_cuda_kernels)
