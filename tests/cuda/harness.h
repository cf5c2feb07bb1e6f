// What the CUDA tests share: arrays on the card, and float64 references.
#pragma once

#include <limits>

#include "graphfuse/kernels/cuda/norm.h"
#include "graphfuse/runtime/cuda/memory.h"
#include "support.h"

namespace graphfuse::kernels::cuda {

using Doubles = std::vector<double>;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

// Skips without a card.
class OnCard : public testing::Test {
 protected:
  void SetUp() override;
  // This card, and then as each older kind that has kernels of its own.
  std::vector<Device> Devices() const;

  Device device_;
};

class ForEachFloat : public OnCard, public testing::WithParamInterface<Element> {
 protected:
  // The largest relative error of one rounding to the element.
  static double Rounding();
};

std::string ElementName(const testing::TestParamInfo<Element>& info);
#define GF_FOR_EACH_FLOAT(suite) \
  INSTANTIATE_TEST_SUITE_P(, suite, testing::Values(Element::kF32, Element::kF16, Element::kBF16), ElementName)

Doubles Random(int64_t size, double mean = 0, double spread = 1);

// An exact value, and how far rounding may move a result from it. One that is not finite must be met exactly.
struct Expected {
  double value, tolerance;
};

// An allocation of its own, so that compute-sanitizer sees any access beyond it.
class Array {
 public:
  Array() = default;
  Array(Element element, const Doubles& values);
  // Filled with NaN.
  static Array Poisoned(Element element, int64_t size);

  void* data() const { return memory_.get(); }  // Null if empty.
  // As it was made, after rounding. 0 if the array is empty.
  double operator[](int64_t i) const { return values_.empty() ? 0 : values_[i]; }
  bool empty() const { return values_.empty(); }
  // Waits for the card.
  Tensor Read() const;
  // Allows one rounding of the result on top of the tolerances. Checks as many elements as are expected.
  testing::AssertionResult Holds(const std::vector<Expected>& expected) const;

 private:
  Element element_ = Element::kF32;
  int64_t size_ = 0;
  Doubles values_;
  graphfuse::cuda::Memory memory_;
};

Expected Activated(Activation activation, Expected x);
// The tolerances of `sums` are carried through.
std::vector<Expected> Normalized(std::vector<Expected> sums, int64_t columns, const Array& gamma, const Array& beta,
                                 const Norm& norm);

}  // namespace graphfuse::kernels::cuda
