// What the C++ tests share.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <stdexcept>
#include <string>
#include <string_view>

#include "graphfuse/api/graphfuse.h"

namespace graphfuse {

using ::testing::HasSubstr;

// These end the test, with the status as its message, unless that is OK.
void Must(const absl::Status& status);
template <typename T>
T Must(absl::StatusOr<T> result) {
  Must(result.status());
  return *std::move(result);
}

// The error's message, or "OK".
inline std::string Outcome(const absl::Status& status) { return status.ok() ? "OK" : MessageOf(status); }
template <typename T>
std::string Outcome(const absl::StatusOr<T>& result) {
  return Outcome(result.status());
}
inline std::string Outcome(const Refusal& refusal) { return refusal.value_or("OK"); }

// From a typed list such as "f32[2] = [1, 2]".
Tensor Literal(std::string_view text);
// Floats may differ in their last bits.
void ExpectTensor(const Tensor& actual, std::string_view literal);

// With every element, so that it parses back to the same model.
std::string TextOf(const Model& model);
// "add=1 relu=2", sorted by op.
std::string OpsOf(const Model& model);

// Runs the model as it is, on one thread.
Session Open(Model model, bool use_kernels = true);
// Compares on generated inputs, with the plain evaluator running the original.
void ExpectSameNumbers(Model original, Model other);

}  // namespace graphfuse
