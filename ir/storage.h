// The bytes behind tensors: heap memory, or a mapped file.
#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "graphfuse/ir/status.h"

namespace graphfuse {

class Storage {
 public:
  // Uninitialised, and aligned for any vector type. Throws std::bad_alloc like any allocation.
  static std::shared_ptr<Storage> Allocate(size_t size);
  // Memory that another keeps: `data` is released with the last user.
  static std::shared_ptr<Storage> Borrow(std::shared_ptr<std::byte> data, size_t size);
  // Read-only. Errors name the file.
  static absl::StatusOr<std::shared_ptr<Storage>> Map(const std::filesystem::path& path);

  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  ~Storage();

  std::byte* data() const { return data_; }
  size_t size() const { return size_; }
  std::string_view text() const { return {reinterpret_cast<const char*>(data_), size_}; }
  // Empty unless mapped. Writers copy from the file itself, which keeps its pages out of this process.
  const std::filesystem::path& path() const { return path_; }
  // Returns the pages of a mapped range to the system. They are read again if touched.
  void Evict(const std::byte* from, size_t size) const;
  // For a scan from header to header, each of which may map megabytes around it. `evicted` is the scan's own mark.
  void EvictBehind(size_t position, size_t& evicted) const {
    if (position > evicted + (8 << 20)) Evict(data_, evicted = position);
  }

 private:
  Storage() = default;

  std::byte* data_ = nullptr;
  size_t size_ = 0;
  std::filesystem::path path_;
  std::shared_ptr<std::byte> borrowed_;
};

// A text file's contents, less a byte-order mark.
absl::StatusOr<std::string> ReadTextFile(const std::filesystem::path& path);

// "`path`: the system's words for errno".
absl::Status FileError(const std::filesystem::path& path);

}  // namespace graphfuse
