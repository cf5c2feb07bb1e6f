graphfuse_folder(compat PUBLIC graphfuse::ir graphfuse::op_defs)
