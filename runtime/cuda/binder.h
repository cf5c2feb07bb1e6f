// Builds one step's Kernel from launches, and brings the operands into the forms that those read.
#pragma once

#include "graphfuse/kernels/cuda/strided.h"
#include "graphfuse/ops/op_call.h"
#include "graphfuse/runtime/cuda/card.h"
#include "graphfuse/runtime/kernel.h"

namespace graphfuse::cuda {

// Where something is during a run. By default nowhere.
struct Place {
  enum class Kind : uint8_t { kFixed, kInput, kOutput, kScratch };

  void* At(const KernelArgs& args) const;
  Place operator+(int64_t elements) const;

  Kind kind = Kind::kFixed;
  gpu::Element element = gpu::Element::kF32;
  int index = 0;
  std::byte* fixed = nullptr;
  int64_t offset = 0;  // In bytes.
};

struct View {
  Place place;
  Ints strides;
};

// The first failure is kept for Finish, so that callers need not check each call.
class Binder {
 public:
  using Launch = std::function<absl::Status(const gpu::Device&, const KernelArgs&, cudaStream_t)>;

  Binder(Card& card, const OpCall& call, std::span<const DType> stored, std::span<const Type> results);

  const Card& card() const { return card_; }
  const OpCall& call() const { return call_; }
  // Of the first result.
  const Ints& shape() const { return shape_; }
  int rank() const { return static_cast<int>(shape_.size()); }
  int64_t size() const { return Product(shape_); }
  int64_t columns() const { return shape_.empty() ? 1 : shape_.back(); }
  int64_t rows() const { return size() / columns(); }
  int result_count() const { return static_cast<int>(results_.size()); }

  Ints ShapeOf(int i) const { return *call_.type(i).StaticShape(); }
  int64_t SizeOf(int i) const { return Product(ShapeOf(i)); }
  bool IsConstant(int i) const { return call_.has(i) && call_.operands[i].data != nullptr; }
  gpu::Element Stored(int i) const { return *ElementOf(stored_[i]); }
  // The first result's element as its type has it, and as the user's precision has it.
  gpu::Element Exact() const { return *ElementOf(results_[0].dtype); }
  gpu::Element Reduced() const;

  // Each is nowhere for an absent operand.
  Place Operand(int i) { return call_.has(i) ? Operand(i, Stored(i)) : Place(); }
  Place Operand(int i, gpu::Element element);
  Place Broadcast(int i, gpu::Element element, const Ints& shape);
  // The operand as `count` elements which, repeated, give its broadcast to `shape`. They hold at least the last dim.
  struct Repeating {
    Place place;
    int64_t count = 0;
  };
  Repeating Repeated(int i, gpu::Element element, const Ints& shape);

  Place Constant(const Tensor& tensor, gpu::Element element, bool transposed = false);
  Place Scratch(gpu::Element element, int64_t count);
  Place Workspace(size_t bytes) { return Scratch(gpu::Element::kBool, bytes); }
  // Says how a result is stored. At run time it is nowhere if it is optional and not needed.
  Place Result(gpu::Element element, int i = 0);

  void Add(Launch launch) { launches_.push_back(std::move(launch)); }
  // y = op(inputs...) at each index of `dims`.
  void AddMap(gpu::MapOp op, const Ints& dims, const View& y, const std::vector<View>& inputs);
  gpu::Walk WalkOver(const Ints& dims, const std::vector<View>& views);

  template <typename T>
  T Keep(absl::StatusOr<T> result) {
    status_.Update(result.status());
    return result.ok() ? *std::move(result) : T();
  }
  bool ok() const { return status_.ok(); }

  absl::StatusOr<Kernel> Finish() &&;

 private:
  Card& card_;
  const OpCall& call_;
  std::span<const DType> stored_;
  std::span<const Type> results_;
  Ints shape_;
  std::vector<DType> stored_results_;
  std::vector<Memory> constants_;
  std::vector<Launch> launches_;
  int64_t scratch_bytes_ = 0;
  absl::Status status_;
};

struct Binding {
  std::string_view name;
  bool (*bind)(Binder&);
};

inline bool BindNamed(std::span<const Binding> bindings, Binder& binder) {
  const Binding* binding = FindNamed(bindings, binder.call().def.name());
  return binding != nullptr && binding->bind(binder);
}

// Each adds the call's launches and returns true, or returns false if it has no kernel for the call.
bool BindProduct(Binder& binder);
bool BindFused(Binder& binder);
bool BindGeneral(Binder& binder);

}  // namespace graphfuse::cuda
