include(WgmmaForms)
graphfuse_wgmma_forms(${CMAKE_CURRENT_BINARY_DIR}/wgmma_forms.inc 32 48 64 96 128 192 256)

file(GLOB portable CONFIGURE_DEPENDS *.cc *.cu internal/*.cc internal/*.cu)
file(GLOB hopper CONFIGURE_DEPENDS hopper/*.cu)
add_library(graphfuse_cuda_kernels STATIC ${portable} ${hopper})
add_library(graphfuse::cuda_kernels ALIAS graphfuse_cuda_kernels)
graphfuse_compile_options(graphfuse_cuda_kernels)
graphfuse_cuda_sources(${portable} ARCHITECTURES ${GRAPHFUSE_CUDA_ARCHITECTURES})
graphfuse_cuda_sources(${hopper} ARCHITECTURES 90a-real)
target_include_directories(graphfuse_cuda_kernels PUBLIC ${PROJECT_BINARY_DIR}/include/kernels PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
# The static runtime finds the driver at run time, so a program starts without one.
target_link_libraries(graphfuse_cuda_kernels PUBLIC absl::statusor CUDA::cudart_static PRIVATE absl::strings ${CMAKE_DL_LIBS})
