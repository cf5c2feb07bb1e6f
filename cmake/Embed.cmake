# Run by graphfuse_embed: writes `files` into the C++ source `output`.
set(entries "")
foreach(name ${files})
  file(READ ${name} text)
  string(APPEND entries "      {\"${name}\", R\"embedded(${text})embedded\"},\n")
endforeach()
file(WRITE ${output} "#include \"graphfuse/op_defs/text_file.h\"

namespace graphfuse {

std::span<const TextFile> ${function}() {
  static constexpr TextFile kFiles[] = {
${entries}  };
  return kFiles;
}

}  // namespace graphfuse
")
