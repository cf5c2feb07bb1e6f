graphfuse_folder(kernels PUBLIC absl::function_ref PRIVATE hwy::hwy pthreadpool::pthreadpool)
