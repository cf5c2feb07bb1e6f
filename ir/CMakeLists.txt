graphfuse_folder(ir PUBLIC absl::cleanup absl::flat_hash_map absl::flat_hash_set absl::function_ref absl::inlined_vector
                           absl::statusor absl::strings fmt::fmt)
# Whole weights pass through its loops, which -O2 does not vectorise.
set_source_files_properties(tensor.cc PROPERTIES COMPILE_OPTIONS -O3)
