#include "graphfuse/runtime/cpu/weight_cache.h"

namespace graphfuse::cpu {

template <typename T, typename Make>
std::shared_ptr<const T> WeightCache::FindOrMake(const Tensor& source, Form form, int64_t groups, Make make) {
  if (entries_.size() >= sweep_at_) {
    absl::erase_if(entries_, [](const auto& entry) { return entry.second.expired(); });
    sweep_at_ = 2 * entries_.size() + 64;
  }
  std::weak_ptr<const void>& entry = entries_[{source.bytes(), source.dtype(), source.shape(), form, groups}];
  if (std::shared_ptr<const void> found = entry.lock()) return std::static_pointer_cast<const T>(found);
  // The source stays alive with the result, so that no other tensor can take its address.
  const auto both = std::make_shared<std::pair<Tensor, T>>(source, make());
  source.storage()->Evict(source.bytes(), source.byte_size());
  std::shared_ptr<const T> made(both, &both->second);
  entry = made;
  return made;
}

std::shared_ptr<const kernels::PackedWeights> WeightCache::Packed(const Tensor& matrix, bool transposed) {
  return FindOrMake<kernels::PackedWeights>(matrix, transposed ? Form::kTransposedMatrix : Form::kMatrix, 1, [&] {
    return kernels::PackedWeights(matrix.bytes(), matrix.shape()[transposed], matrix.shape()[!transposed], transposed,
                                  pool_, kernels::Shortcuts::kWhereFaster);
  });
}

std::shared_ptr<const kernels::ConvFilter> WeightCache::Filter(const Tensor& weights, const kernels::FilterShape& shape,
                                                               kernels::Steps steps) {
  const Form form = steps == kernels::Steps::kOfOne ? Form::kFilter : Form::kStridedFilter;
  return FindOrMake<kernels::ConvFilter>(weights, form, shape.groups,
                                         [&] { return kernels::ConvFilter(weights.bytes(), shape, steps, pool_); });
}

std::shared_ptr<const kernels::TransposedFilter> WeightCache::TransposedFilter(const Tensor& weights,
                                                                               const kernels::FilterShape& shape) {
  return FindOrMake<kernels::TransposedFilter>(weights, Form::kTransposedFilter, shape.groups, [&] {
    return kernels::TransposedFilter(weights.bytes(), shape, pool_);
  });
}

std::shared_ptr<const Tensor> WeightCache::Aligned(const Tensor& tensor) {
  // A small one is read again and again, so it pays to start it on a cache line.
  constexpr size_t kSmall = 64 << 10;
  return FindOrMake<Tensor>(tensor, Form::kAligned, 1,
                            [&] { return tensor.byte_size() <= kSmall ? tensor.Copy() : tensor.To(tensor.dtype()); });
}

}  // namespace graphfuse::cpu
