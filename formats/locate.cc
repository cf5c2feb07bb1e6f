#include "graphfuse/formats/locate.h"

#include <absl/strings/ascii.h>

#include "graphfuse/ir/storage.h"
#include "graphfuse/ir/strings.h"

namespace graphfuse {
namespace {

namespace fs = std::filesystem;

// A model's folder holds JSON files that are no programs, too. A program's header is its first member, or its last.
bool IsModel(const fs::path& file) {
  if (FormatOf(file) != FileFormat::kPir) return FormatOf(file).has_value();
  const auto storage = Storage::Map(file);
  if (!storage.ok()) return false;
  const std::string_view text = (*storage)->text();
  const size_t size = std::min<size_t>(text.size(), 256);
  const auto has_header = [](std::string_view part) { return part.find("\"base_code\"") != std::string_view::npos; };
  return has_header(text.substr(0, size)) || has_header(text.substr(text.size() - size));
}

absl::StatusOr<fs::path> SoleModelIn(const fs::path& folder) {
  GF_ASSIGN_OR_RETURN(std::vector<fs::path> models, FilesUnder(folder));
  std::erase_if(models, [](const fs::path& file) { return !IsModel(file); });
  if (models.size() == 1 && fs::equivalent(FolderOf(models[0]), folder)) return models[0];
  if (models.empty()) return Invalid("{}: no model in this folder", folder.string());
  const auto spell = [](const fs::path& file) { return file.string(); };
  return Invalid("{}: name one of the models in this folder: {}", folder.string(), Join(models, spell));
}

std::string_view KindOfForeignFile(const fs::path& path) {
  const fs::path ending = path.extension();
  if (ending == ".pt" || ending == ".pth" || ending == ".pt2" || ending == ".bin" || ending == ".safetensors") {
    return "this looks like a PyTorch file; export the model first";
  }
  if (ending == ".pb" || ending == ".tflite" || ending == ".h5" || ending == ".keras") {
    return "this looks like a TensorFlow file; convert the model first";
  }
  if (ending == ".pdparams") return "this is a Paddle training checkpoint; export the model with paddle.jit.save";
  return "not a model file (.onnx, .pdmodel, .json, __model__ or .gf), and not beside one that it belongs to";
}

}  // namespace

std::optional<FileFormat> FormatOf(const fs::path& model_file) {
  const fs::path name = model_file.filename();
  if (name.native().starts_with("._")) return std::nullopt;  // What macOS leaves beside each file in an archive.
  const std::string ending = absl::AsciiStrToLower(name.extension().native());
  if (ending == ".pdmodel" || name == "__model__") return FileFormat::kProgramDesc;
  if (name == "model" && fs::is_regular_file(model_file.parent_path() / "params")) return FileFormat::kProgramDesc;
  if (ending == ".json") return FileFormat::kPir;
  if (ending == ".onnx") return FileFormat::kOnnx;
  if (ending == ".gf") return FileFormat::kText;
  return std::nullopt;
}

absl::StatusOr<fs::path> LocateModel(const fs::path& path) {
  if (fs::is_directory(path)) return SoleModelIn(path);
  if (FormatOf(path)) return path;
  // Paddle's own interface names a model by the prefix of its files.
  fs::path prefix = path.extension() == ".info" ? fs::path(path).replace_extension() : path;
  const bool is_weights = prefix.extension() == ".pdiparams";
  if (is_weights) prefix.replace_extension();
  for (const char* ending : {".pdmodel", ".json"}) {
    if (fs::path model = fs::path(prefix).concat(ending); fs::exists(model) && is_weights == fs::exists(path))
      return model;
  }
  GF_RETURN_IF_ERROR(Storage::Map(path).status());
  if (is_weights)
    return Invalid("{0}: these are weights, and there is no {1}.pdmodel or {1}.json for them", path.string(),
                   prefix.string());
  // External data is usually named NAME.onnx.data or NAME.onnx_data.
  const std::string file = path.filename();
  if (const size_t ending = file.rfind(".onnx"); ending != std::string::npos) {
    if (fs::path model = path.parent_path() / (file.substr(0, ending) + ".onnx"); fs::exists(model)) return model;
  }
  for (const char* name : {"__model__", "model", "__model__.json"}) {
    if (fs::path model = path.parent_path() / name; fs::exists(model) && FormatOf(model)) return model;
  }
  return Invalid("{}: {}", path.string(), KindOfForeignFile(path));
}

fs::path FolderOf(const fs::path& file) { return file.has_parent_path() ? file.parent_path() : "."; }

absl::StatusOr<std::vector<fs::path>> FilesUnder(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code error;
  fs::recursive_directory_iterator entry(folder, fs::directory_options::follow_directory_symlink, error);
  for (; !error && entry != end(entry); entry.increment(error)) {
    if (entry->path().filename().native().starts_with('.')) entry.disable_recursion_pending();
    if (entry->is_regular_file()) files.push_back(entry->path());
  }
  if (error) return Invalid("{}: {}", folder.string(), error.message());
  std::ranges::sort(files);
  return files;
}

absl::StatusOr<fs::path> RelativePathOf(std::string_view name) {
  const fs::path path(name);
  if (!path.has_filename() || path.is_absolute() || Contains(name, '\0') || Contains(path, fs::path(".."))) {
    return Invalid("the name {} would lead outside the model's folder", Quote(name));
  }
  return path.lexically_normal();
}

}  // namespace graphfuse
