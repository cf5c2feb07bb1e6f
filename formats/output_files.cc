#include "graphfuse/formats/output_files.h"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "graphfuse/formats/locate.h"

namespace graphfuse {
namespace {

namespace fs = std::filesystem;

// Below this, a system call for each piece costs more than reading it through the mapping.
constexpr size_t kLargePiece = 32 << 10;
constexpr size_t kBufferBytes = 512 << 10;

std::optional<std::pair<uint64_t, uint64_t>> IdOf(const fs::path& path) {
  struct stat facts {};
  if (stat(path.c_str(), &facts) != 0) return std::nullopt;
  return std::pair<uint64_t, uint64_t>(facts.st_dev, facts.st_ino);
}

// These return false with errno set. A buffer that stays in cache is faster than sendfile, whose ranges would be
// unaligned.
bool Send(const Tensor& tensor, std::FILE* to) {
  const int from = open(tensor.storage()->path().c_str(), O_RDONLY | O_CLOEXEC);
  if (from < 0) return false;
  const absl::Cleanup closer = [&] { close(from); };
  const auto buffer = Storage::Allocate(std::min(kBufferBytes, tensor.byte_size()));
  for (size_t done = 0; done < tensor.byte_size();) {
    const ssize_t count = pread(from, buffer->data(), std::min(buffer->size(), tensor.byte_size() - done),
                                static_cast<off_t>(tensor.offset() + done));
    if (count == 0) errno = ENODATA;
    if (count <= 0 || std::fwrite(buffer->data(), count, 1, to) != 1) return false;
    done += count;
  }
  return true;
}

bool Put(const Piece& piece, std::FILE* to) {
  const auto* tensor = std::get_if<Tensor>(&piece);
  if (tensor && !tensor->storage()->path().empty() && tensor->byte_size() >= kLargePiece) return Send(*tensor, to);
  const std::string_view bytes = tensor ? tensor->text() : std::get<std::string>(piece);
  return std::fwrite(bytes.data(), 1, bytes.size(), to) == bytes.size();
}

absl::Status Failure(const fs::path& path, const std::error_code& error) {
  return error ? Invalid("{}: {}", path.string(), error.message()) : absl::OkStatus();
}

}  // namespace

size_t SizeOf(const Pieces& pieces) {
  size_t size = 0;
  for (const Piece& piece : pieces) {
    const auto* tensor = std::get_if<Tensor>(&piece);
    size += tensor ? tensor->byte_size() : std::get<std::string>(piece).size();
  }
  return size;
}

void OutputFiles::RemoveFolder::operator()(const fs::path* folder) const {
  std::error_code ignored;
  fs::remove_all(*folder, ignored);
  delete folder;
}

absl::StatusOr<OutputFiles> OutputFiles::In(fs::path folder, const std::vector<fs::path>& inputs) {
  OutputFiles files;
  files.folder_ = folder.has_filename() ? std::move(folder) : folder.parent_path();
  for (const fs::path& input : inputs) {
    if (const auto id = IdOf(input)) files.inputs_.insert(*id);
  }
  // Renaming works only within one file system.
  fs::path existing = files.folder_;
  while (!IdOf(existing) && existing != FolderOf(existing)) existing = FolderOf(existing);
  std::string hidden = existing / ".graphfuse-XXXXXX";
  if (mkdtemp(hidden.data()) == nullptr) return FileError(existing);
  files.hidden_.reset(new fs::path(hidden));
  return files;
}

bool OutputFiles::IsInput(const fs::path& path) const {
  const auto id = IdOf(path);
  return id && inputs_.contains(*id);
}

absl::Status OutputFiles::Write(const fs::path& name, const Pieces& pieces) {
  const fs::path destination = folder_ / name, staged = Staged(name);
  if (IsInput(destination))
    return Invalid("{}: this is an input; choose another place for the output", destination.string());
  if (fs::exists(destination) && !fs::is_regular_file(destination))
    return Invalid("{}: not a regular file", destination.string());
  if (!names_.insert(name).second) return Invalid("{}: two of the model's files have this name", destination.string());
  std::error_code error;
  fs::create_directories(staged.parent_path(), error);
  GF_RETURN_IF_ERROR(Failure(destination, error));
  std::FILE* file = std::fopen(staged.c_str(), "wbe");
  if (file == nullptr) return FileError(destination);
  // Only for speed: a file system that cannot do it still takes the writes.
  fallocate(fileno(file), FALLOC_FL_KEEP_SIZE, 0, static_cast<off_t>(SizeOf(pieces)));
  const bool written = std::ranges::all_of(pieces, [&](const Piece& piece) { return Put(piece, file); });
  absl::Status status = written ? absl::OkStatus() : FileError(destination);
  if (std::fclose(file) != 0) status.Update(FileError(destination));
  bytes_ += SizeOf(pieces);
  return status;
}

absl::Status OutputFiles::Copy(const fs::path& source, const fs::path& name) {
  if (const auto id = IdOf(source)) inputs_.insert(*id);
  GF_ASSIGN_OR_RETURN(const auto file, Storage::Map(source));
  GF_ASSIGN_OR_RETURN(const Tensor bytes, Tensor::Within(file, 0, DType::kU8, {static_cast<int64_t>(file->size())}));
  return Write(name, {bytes});
}

absl::Status OutputFiles::Commit(const fs::path& main) {
  std::error_code error;
  const auto move = [&](const fs::path& from, const fs::path& to) {
    if (!error) fs::create_directories(FolderOf(to), error);
    if (!error) fs::rename(from, to, error);
  };
  if (!IdOf(folder_)) {
    move(Staged(""), folder_);
    return Failure(folder_, error);
  }
  if (names_.size() > 1) stale_.insert(stale_.begin(), main);
  for (const fs::path& name : stale_) {
    if (!error && !IsInput(folder_ / name)) fs::remove(folder_ / name, error);
  }
  for (const fs::path& name : names_) {
    if (name != main) move(Staged(name), folder_ / name);
  }
  move(Staged(main), folder_ / main);
  return Failure(folder_ / main, error);
}

}  // namespace graphfuse
