// Finding a model's file from what the user named.
#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "graphfuse/ir/status.h"

namespace graphfuse {

enum class FileFormat : uint8_t { kProgramDesc, kPir, kOnnx, kText };

// By the name alone.
std::optional<FileFormat> FormatOf(const std::filesystem::path& model_file);

// The model file, given any of the model's files or its folder. FormatOf knows the result.
absl::StatusOr<std::filesystem::path> LocateModel(const std::filesystem::path& path);

// "." for a bare file name.
std::filesystem::path FolderOf(const std::filesystem::path& file);

// Sorted, with those of subfolders. Hidden folders, such as .git, are left out.
absl::StatusOr<std::vector<std::filesystem::path>> FilesUnder(const std::filesystem::path& folder);

// A name from a model as a path within the model's folder. Fails if it would lead anywhere else.
absl::StatusOr<std::filesystem::path> RelativePathOf(std::string_view name);

}  // namespace graphfuse
