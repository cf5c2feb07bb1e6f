graphfuse_folder(runtime PUBLIC graphfuse::ops graphfuse::kernels EXCEPT cuda/)
add_subdirectory(cuda)
