#include "graphfuse/ir/storage.h"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <new>
#include <system_error>

namespace graphfuse {
namespace {

constexpr std::align_val_t kAlignment{64};
constexpr size_t kHugePage = 2 << 20;

// Applies `advice` to the whole pages within a range.
void Advise(const std::byte* from, size_t size, int advice) {
  const size_t page = getpagesize(), skipped = -reinterpret_cast<uintptr_t>(from) % page;
  if (size > skipped) madvise(const_cast<std::byte*>(from + skipped), (size - skipped) / page * page, advice);
}

}  // namespace

std::shared_ptr<Storage> Storage::Allocate(size_t size) {
  std::shared_ptr<Storage> storage(new Storage);
  storage->data_ = static_cast<std::byte*>(::operator new(size, kAlignment));
  storage->size_ = size;
  if (size >= 2 * kHugePage) Advise(storage->data_, size, MADV_HUGEPAGE);
  return storage;
}

std::shared_ptr<Storage> Storage::Borrow(std::shared_ptr<std::byte> data, size_t size) {
  std::shared_ptr<Storage> storage(new Storage);
  storage->data_ = data.get();
  storage->size_ = size;
  storage->borrowed_ = std::move(data);
  return storage;
}

absl::StatusOr<std::shared_ptr<Storage>> Storage::Map(const std::filesystem::path& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return FileError(path);
  const absl::Cleanup closer = [&] { close(descriptor); };
  struct stat facts {};
  if (fstat(descriptor, &facts) != 0) return FileError(path);
  if (!S_ISREG(facts.st_mode)) return Invalid("{}: not a regular file", path.string());
  if (facts.st_size == 0) return Allocate(0);
  void* data = mmap(nullptr, facts.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (data == MAP_FAILED) return FileError(path);
  std::shared_ptr<Storage> storage(new Storage);
  storage->data_ = static_cast<std::byte*>(data);
  storage->size_ = facts.st_size;
  storage->path_ = std::filesystem::absolute(path);
  if (storage->text().starts_with("version https://git-lfs.")) {
    return Invalid("{}: this is a Git LFS pointer, not the file itself; fetch it with `git lfs pull`", path.string());
  }
  return storage;
}

Storage::~Storage() {
  if (borrowed_) return;
  if (path_.empty()) {
    ::operator delete(data_, kAlignment);
  } else {
    munmap(data_, size_);
  }
}

void Storage::Evict(const std::byte* from, size_t size) const {
  if (!path_.empty()) Advise(from, size, MADV_DONTNEED);
}

absl::StatusOr<std::string> ReadTextFile(const std::filesystem::path& path) {
  GF_ASSIGN_OR_RETURN(const auto file, Storage::Map(path));
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  return std::string(file->text().substr(file->text().starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0));
}

absl::Status FileError(const std::filesystem::path& path) {
  const std::string cause = std::generic_category().message(errno);
  return Invalid("{}: {}", path.string(), cause);
}

}  // namespace graphfuse
