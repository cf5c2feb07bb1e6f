#include "graphfuse/formats/model.h"

#include "graphfuse/formats/locate.h"
#include "graphfuse/formats/onnx/onnx.h"
#include "graphfuse/formats/paddle/program.h"
#include "graphfuse/formats/pir/program.h"
#include "graphfuse/formats/quantization.h"
#include "graphfuse/formats/text_format.h"
#include "graphfuse/ir/verifier.h"
#include "graphfuse/ops/infer_types.h"

namespace graphfuse {
namespace {

namespace fs = std::filesystem;

absl::Status AddDefinitions(const ReadOptions& options, std::string_view dialect, Model& model) {
  model.registry = std::make_unique<OpRegistry>();
  GF_RETURN_IF_ERROR(model.registry->AddBuiltIn("core"));
  GF_RETURN_IF_ERROR(model.registry->AddBuiltIn(dialect));
  for (const fs::path& place : options.op_defs) {
    GF_ASSIGN_OR_RETURN(const std::vector<fs::path> files,
                        fs::is_directory(place) ? FilesUnder(place) : std::vector{place});
    for (const fs::path& file : files) {
      if (file != place && file.extension() != ".pbtxt") continue;
      GF_ASSIGN_OR_RETURN(const std::string text, ReadTextFile(file));
      GF_RETURN_IF_ERROR(model.registry->Add({file.native(), text}));
    }
  }
  return absl::OkStatus();
}

absl::Status Finish(Model& model) {
  GF_RETURN_IF_ERROR(VerifyStructure(*model.graph));
  ProtectQuantized(*model.graph);
  return InferTypes(*model.graph, *model.registry);
}

bool NamesFolder(const fs::path& destination) {
  return fs::is_directory(destination) || !destination.has_filename() ||
         (!destination.has_extension() && !FormatOf(destination));
}

// Copies what else the model's folder holds, so that the output can take its place.
absl::Status CopyCompanions(const Model& model, const fs::path& destination, OutputFiles& files, Strings& notes) {
  const fs::path folder = FolderOf(model.path);
  GF_ASSIGN_OR_RETURN(const std::vector<fs::path> companions, FilesUnder(folder));
  const fs::path inside = fs::weakly_canonical(fs::absolute(destination)).lexically_relative(fs::canonical(folder));
  absl::flat_hash_set<std::string> own;
  for (const fs::path& file : model.files) own.insert(file.lexically_normal());
  for (const fs::path& file : companions) {
    const fs::path name = file.lexically_relative(folder);
    const bool earlier_output = name.native().starts_with((inside / "").native());
    if (own.contains(file.lexically_normal().native()) || files.Has(name) || earlier_output) continue;
    if (files.weights_changed && name == model.path.stem().concat(".pdiparams.info")) {
      notes.push_back(fmt::format("{} is left out: it describes the weights as they were", name.string()));
      files.Remove(name);
    } else {
      GF_RETURN_IF_ERROR(files.Copy(file, name));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Model> ReadModel(const fs::path& path, const ReadOptions& options) {
  Model model{.named_by_folder = fs::is_directory(path)};
  GF_ASSIGN_OR_RETURN(model.path, LocateModel(path));
  model.files = {model.path};
  switch (*FormatOf(model.path)) {
    case FileFormat::kText: {
      GF_RETURN_IF_ERROR(AddDefinitions(options, "core", model));
      GF_ASSIGN_OR_RETURN(const std::string text, ReadTextFile(model.path));
      GF_RETURN_IF_ERROR(At(model.path.native(), ReadTextModel(text, model)));
      break;
    }
    case FileFormat::kOnnx:
      GF_RETURN_IF_ERROR(AddDefinitions(options, "onnx", model));
      GF_RETURN_IF_ERROR(onnx::ReadOnnx(model, options));
      break;
    case FileFormat::kProgramDesc:
      GF_RETURN_IF_ERROR(AddDefinitions(options, "paddle", model));
      GF_RETURN_IF_ERROR(paddle::ReadProgram(model));
      break;
    case FileFormat::kPir:
      GF_RETURN_IF_ERROR(AddDefinitions(options, "pir", model));
      GF_RETURN_IF_ERROR(pir::ReadProgram(model));
      break;
  }
  GF_RETURN_IF_ERROR(At(model.path.native(), Finish(model)));
  return model;
}

absl::StatusOr<Model> ParseModel(std::string_view text, const ReadOptions& options) {
  Model model{.path = "model.gf"};
  GF_RETURN_IF_ERROR(AddDefinitions(options, "core", model));
  GF_RETURN_IF_ERROR(ReadTextModel(text, model));
  GF_RETURN_IF_ERROR(Finish(model));
  return model;
}

absl::StatusOr<Written> WriteModel(const Model& model, const fs::path& destination, const WriteOptions& options) {
  if (destination.empty()) return Invalid("the output has no name");
  const bool to_folder = NamesFolder(destination);
  Written written{to_folder ? destination / model.path.filename() : destination};
  GF_ASSIGN_OR_RETURN(OutputFiles files, OutputFiles::In(FolderOf(written.model), model.files));
  GF_RETURN_IF_ERROR(model.envelope->Write(*model.graph, written.model.filename(), options, files));
  written.bytes = files.bytes();
  if (options.check) GF_RETURN_IF_ERROR(options.check(files.Staged(written.model.filename())));
  if (to_folder && model.named_by_folder) {
    GF_RETURN_IF_ERROR(CopyCompanions(model, destination, files, written.notes));
  }
  GF_RETURN_IF_ERROR(files.Commit(written.model.filename()));
  return written;
}

}  // namespace graphfuse
