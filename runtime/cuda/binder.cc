#include "graphfuse/runtime/cuda/binder.h"

#include "graphfuse/kernels/rounding.h"
#include "graphfuse/ops/indexing.h"

namespace graphfuse::cuda {
namespace {

constexpr int64_t kScratchAlignment = 256;

}  // namespace

void* Place::At(const KernelArgs& args) const {
  auto* scratch = reinterpret_cast<std::byte*>(args.scratch);
  std::byte* base = kind == Kind::kFixed    ? fixed
                    : kind == Kind::kInput  ? args.inputs[index]
                    : kind == Kind::kOutput ? args.outputs[index]
                                            : scratch + -reinterpret_cast<uintptr_t>(scratch) % kScratchAlignment;
  return base == nullptr ? nullptr : base + offset;
}

Place Place::operator+(int64_t elements) const {
  Place moved = *this;
  moved.offset += elements * gpu::SizeOf(element);
  return moved;
}

Binder::Binder(Card& card, const OpCall& call, std::span<const DType> stored, std::span<const Type> results)
    : card_(card), call_(call), stored_(stored), results_(results), shape_(*results[0].StaticShape()) {
  for (const Type& result : results) stored_results_.push_back(result.dtype);
}

gpu::Element Binder::Reduced() const {
  if (Exact() != gpu::Element::kF32) return Exact();
  return card_.precision == Precision::kF16    ? gpu::Element::kF16
         : card_.precision == Precision::kBF16 ? gpu::Element::kBF16
                                               : Exact();
}

Place Binder::Operand(int i, gpu::Element element) {
  if (!call_.has(i)) return {};
  if (IsConstant(i)) return Constant(call_.data(i), element);
  return element == Stored(i) ? Place{Place::Kind::kInput, element, i} : Broadcast(i, element, ShapeOf(i));
}

Place Binder::Broadcast(int i, gpu::Element element, const Ints& shape) {
  const Place copy = Scratch(element, Product(shape));
  AddMap(gpu::MapOp::kCopy, shape, {copy, StridesOf(shape)},
         {{Operand(i), BroadcastStrides(ShapeOf(i), std::ssize(shape))}});
  return copy;
}

Binder::Repeating Binder::Repeated(int i, gpu::Element element, const Ints& shape) {
  if (!call_.has(i)) return {};
  const Ints own = ShapeOf(i);
  const int64_t varying = own.end() - std::ranges::find_if(own, [](int64_t dim) { return dim != 1; });
  const Ints period(shape.end() - std::min(std::max<int64_t>(varying, 1), std::ssize(shape)), shape.end());
  if (Product(period) == Product(own)) return {Operand(i, element), Product(own)};
  Ints padded = period;
  if (padded.size() < own.size()) padded.insert(padded.begin(), own.size() - padded.size(), 1);
  return {Broadcast(i, element, padded), Product(period)};
}

Place Binder::Constant(const Tensor& tensor, gpu::Element element, bool transposed) {
  constants_.push_back(Keep(card_.constants.Get(card_.device, tensor, element, transposed, card_.stream())));
  return {.element = element, .fixed = constants_.back().get()};
}

Place Binder::Scratch(gpu::Element element, int64_t count) {
  const Place place{.kind = Place::Kind::kScratch, .element = element, .offset = scratch_bytes_};
  scratch_bytes_ += kernels::RoundUp(count * gpu::SizeOf(element), kScratchAlignment);
  return place;
}

Place Binder::Result(gpu::Element element, int i) {
  if (i >= result_count()) return {};
  stored_results_[i] = DTypeOf(element);
  return {Place::Kind::kOutput, element, i};
}

gpu::Walk Binder::WalkOver(const Ints& dims, const std::vector<View>& views) {
  std::vector<gpu::Strided> tensors;
  tensors.reserve(views.size());
  for (const View& view : views) tensors.push_back({view.place.element, view.strides});
  return Keep(gpu::Walk::Over(dims, tensors));
}

void Binder::AddMap(gpu::MapOp op, const Ints& dims, const View& y, const std::vector<View>& inputs) {
  std::vector<View> views = inputs;
  views.insert(views.begin(), y);
  Add([op, views, walk = WalkOver(dims, views)](const gpu::Device& device, const KernelArgs& a, cudaStream_t stream) {
    std::vector<const void*> from;
    for (const View& view : std::span(views).subspan(1)) from.push_back(view.place.At(a));
    return gpu::Map(device, op, walk, views[0].place.At(a), from, stream);
  });
}

absl::StatusOr<Kernel> Binder::Finish() && {
  GF_RETURN_IF_ERROR(status_);
  const auto run = [&card = card_, launches = std::move(launches_),
                    kept = std::move(constants_)](const KernelArgs& args) {
    for (const Launch& launch : launches) GF_RETURN_IF_ERROR(launch(card.device, args, card.stream()));
    return absl::OkStatus();
  };
  const int64_t scratch_floats = scratch_bytes_ > 0 ? (scratch_bytes_ + kScratchAlignment) / sizeof(float) : 0;
  return Kernel{.run = run, .scratch_floats = scratch_floats, .stored = std::move(stored_results_)};
}

}  // namespace graphfuse::cuda
