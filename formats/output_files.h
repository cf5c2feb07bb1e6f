// Files that appear together or not at all.
#pragma once

#include <filesystem>
#include <memory>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "graphfuse/ir/tensor.h"

namespace graphfuse {

// A file's contents, as pieces. A tensor that lies in a mapped file is read from the file, so that its pages
// do not count as our memory.
using Piece = std::variant<std::string, Tensor>;
using Pieces = std::vector<Piece>;

size_t SizeOf(const Pieces& pieces);

// Writes into a hidden folder, and moves the files into place on Commit. Without that, it leaves nothing behind.
// Names are relative to the destination folder.
class OutputFiles {
 public:
  // No file will replace one of the `inputs`, under whatever name.
  static absl::StatusOr<OutputFiles> In(std::filesystem::path folder, const std::vector<std::filesystem::path>& inputs);

  absl::Status Write(const std::filesystem::path& name, const Pieces& pieces);
  absl::Status Copy(const std::filesystem::path& source, const std::filesystem::path& name);
  // An older file of this name would be taken for part of the new model.
  void Remove(const std::filesystem::path& name) { stale_.push_back(name); }
  bool Has(const std::filesystem::path& name) const { return names_.contains(name); }
  std::filesystem::path Staged(const std::filesystem::path& name) const { return *hidden_ / "files" / name; }
  size_t bytes() const { return bytes_; }

  // An older `main` goes first and the new one comes last, so that a model never stands beside another's weights.
  absl::Status Commit(const std::filesystem::path& main);

  bool weights_changed = false;  // For the writer to set.

 private:
  struct RemoveFolder {
    void operator()(const std::filesystem::path* folder) const;
  };
  using FileId = std::pair<uint64_t, uint64_t>;

  bool IsInput(const std::filesystem::path& path) const;

  std::filesystem::path folder_;
  std::unique_ptr<const std::filesystem::path, RemoveFolder> hidden_;
  std::set<FileId> inputs_;
  std::set<std::filesystem::path> names_;
  std::vector<std::filesystem::path> stale_;
  size_t bytes_ = 0;
};

}  // namespace graphfuse
