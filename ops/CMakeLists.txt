graphfuse_folder(ops PUBLIC graphfuse::compat)
