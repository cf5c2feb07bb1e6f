// Constants in the forms that kernels read. Plans share them, and each lives as long as a Plan uses it.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <tuple>

#include "graphfuse/ir/tensor.h"
#include "graphfuse/kernels/cpu/conv_filter.h"

namespace graphfuse::cpu {

// All but Aligned take f32.
class WeightCache {
 public:
  explicit WeightCache(kernels::ThreadPool& pool) : pool_(pool) {}

  std::shared_ptr<const kernels::PackedWeights> Packed(const Tensor& matrix, bool transposed);
  std::shared_ptr<const kernels::ConvFilter> Filter(const Tensor& weights, const kernels::FilterShape& shape,
                                                    kernels::Steps steps);
  std::shared_ptr<const kernels::TransposedFilter> TransposedFilter(const Tensor& weights,
                                                                    const kernels::FilterShape& shape);
  std::shared_ptr<const Tensor> Aligned(const Tensor& tensor);

 private:
  enum class Form : uint8_t { kAligned, kMatrix, kTransposedMatrix, kFilter, kStridedFilter, kTransposedFilter };
  using Key = std::tuple<const std::byte*, DType, Ints, Form, int64_t /*groups*/>;

  template <typename T, typename Make>
  std::shared_ptr<const T> FindOrMake(const Tensor& source, Form form, int64_t groups, Make make);

  kernels::ThreadPool& pool_;
  absl::flat_hash_map<Key, std::weak_ptr<const void>> entries_;
  size_t sweep_at_ = 64;
};

}  // namespace graphfuse::cpu
