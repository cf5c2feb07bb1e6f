graphfuse_folder(kernels PUBLIC absl::function_ref PRIVATE hwy::hwy Threads::Threads EXCEPT cuda/)
if(GRAPHFUSE_CUDA)
  add_subdirectory(cuda)
endif()
