// Error reporting: absl::Status for bad input, GF_CHECK for our own bugs.
#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <fmt/core.h>

#include <string>
#include <string_view>
#include <utility>

namespace graphfuse {

// The input is wrong.
template <typename... Args>
absl::Status Invalid(fmt::format_string<Args...> format, Args&&... args) {
  return absl::InvalidArgumentError(fmt::format(format, std::forward<Args>(args)...));
}

// The input is valid, but asks for something that graphfuse cannot do.
template <typename... Args>
absl::Status Unsupported(fmt::format_string<Args...> format, Args&&... args) {
  return absl::UnimplementedError(fmt::format(format, std::forward<Args>(args)...));
}

std::string MessageOf(const absl::Status& status);

// "`where`: message", with the same code. An OK status stays OK.
absl::Status At(std::string_view where, const absl::Status& status);

template <typename T>
absl::StatusOr<T> At(std::string_view where, absl::StatusOr<T> result) {
  if (result.ok()) return result;
  return At(where, result.status());
}

[[noreturn]] void CheckFailed(const char* file, int line, const char* condition);

}  // namespace graphfuse

#define GF_CHECK(condition) ((condition) ? void() : ::graphfuse::CheckFailed(__FILE__, __LINE__, #condition))

#define GF_RETURN_IF_ERROR(...) \
  if (absl::Status gf_status = (__VA_ARGS__); !gf_status.ok()) return gf_status

#define GF_JOIN_TOKENS(a, b) a##b
#define GF_JOIN(a, b) GF_JOIN_TOKENS(a, b)
#define GF_ASSIGN_OR_RETURN(target, ...)                                                \
  auto GF_JOIN(gf_result, __LINE__) = (__VA_ARGS__);                                    \
  if (!GF_JOIN(gf_result, __LINE__).ok()) return GF_JOIN(gf_result, __LINE__).status(); \
  target = *std::move(GF_JOIN(gf_result, __LINE__))
