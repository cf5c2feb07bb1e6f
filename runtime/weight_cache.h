// Constants in the forms that kernels read. Plans share them, and each lives as long as a Plan uses it.
#pragma once

#include <map>
#include <memory>
#include <tuple>

#include "graphfuse/ir/tensor.h"
#include "graphfuse/kernels/cpu/packed_weights.h"

namespace graphfuse {

class WeightCache {
 public:
  explicit WeightCache(kernels::ThreadPool& pool) : pool_(pool) {}

  // `matrix` is f32 and of rank 2.
  std::shared_ptr<const kernels::PackedWeights> Packed(const Tensor& matrix, bool transposed);
  std::shared_ptr<const Tensor> Aligned(const Tensor& tensor);

 private:
  using Key = std::tuple<const std::byte*, DType, Ints, int>;

  template <typename T, typename Make>
  std::shared_ptr<const T> FindOrMake(const Tensor& source, int form, Make make);

  kernels::ThreadPool& pool_;
  std::map<Key, std::weak_ptr<const void>> entries_;
  size_t sweep_at_ = 64;
};

}  // namespace graphfuse
