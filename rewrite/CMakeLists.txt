graphfuse_folder(rewrite PUBLIC graphfuse::ops)
