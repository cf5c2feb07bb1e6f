graphfuse_folder(runtime PUBLIC graphfuse::ops graphfuse::kernels)
