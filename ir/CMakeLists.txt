graphfuse_folder(ir PUBLIC absl::cleanup absl::flat_hash_map absl::flat_hash_set absl::function_ref absl::inlined_vector
                           absl::statusor absl::strings fmt::fmt)
