#include "graphfuse/runtime/weight_cache.h"

namespace graphfuse {

template <typename T, typename Make>
std::shared_ptr<const T> WeightCache::FindOrMake(const Tensor& source, int form, Make make) {
  if (entries_.size() >= sweep_at_) {
    std::erase_if(entries_, [](const auto& entry) { return entry.second.expired(); });
    sweep_at_ = 2 * entries_.size() + 64;
  }
  std::weak_ptr<const void>& entry = entries_[{source.bytes(), source.dtype(), source.shape(), form}];
  if (std::shared_ptr<const void> found = entry.lock()) return std::static_pointer_cast<const T>(found);
  // The source stays alive with the result, so that no other tensor can take its address.
  const auto both = std::make_shared<std::pair<Tensor, T>>(source, make());
  source.storage()->Evict(source.bytes(), source.byte_size());
  std::shared_ptr<const T> made(both, &both->second);
  entry = made;
  return made;
}

std::shared_ptr<const kernels::PackedWeights> WeightCache::Packed(const Tensor& matrix, bool transposed) {
  return FindOrMake<kernels::PackedWeights>(matrix, transposed ? 2 : 1, [&] {
    return kernels::PackedWeights(matrix.bytes(), matrix.shape()[transposed], matrix.shape()[!transposed], transposed,
                                  pool_);
  });
}

std::shared_ptr<const Tensor> WeightCache::Aligned(const Tensor& tensor) {
  return FindOrMake<Tensor>(tensor, 0, [&] { return tensor.To(tensor.dtype()); });
}

}  // namespace graphfuse
