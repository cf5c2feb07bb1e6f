add_subdirectory(kernels)
if(GRAPHFUSE_CUDA)
  add_subdirectory(cuda)
endif()
