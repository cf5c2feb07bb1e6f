graphfuse_folder(ops PUBLIC graphfuse::compat)
# Whole weights and images pass through their loops, which -O2 does not vectorise.
set_source_files_properties(elementwise.cc convolution.cc matmul.cc PROPERTIES COMPILE_OPTIONS -O3)
