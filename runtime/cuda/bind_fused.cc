// Norms, activations, rotary embedding and attention.
#include "graphfuse/kernels/cuda/activation.h"
#include "graphfuse/kernels/cuda/attention.h"
#include "graphfuse/kernels/cuda/rotary.h"
#include "graphfuse/ops/indexing.h"
#include "graphfuse/runtime/cuda/epilogue.h"

namespace graphfuse::cuda {
namespace {

// For an op that is bound by memory: what is still float32 stays so.
gpu::Element ElementOfOperands(const Binder& b, int count) {
  for (int i = 0; i < count; ++i) {
    if (!b.IsConstant(i) && b.Stored(i) != b.Reduced()) return b.Exact();
  }
  return b.Reduced();
}

// The first `addends` operands are summed. gamma and beta follow.
template <int kAddends, bool kRms>
bool Norm(Binder& b) {
  if (b.rank() == 0 || !AreConstantRows(b, {kAddends, kAddends + 1})) return false;
  const gpu::Element element = ElementOfOperands(b, kAddends);
  const int whole = b.SizeOf(0) == b.size() ? 0 : 1;
  if (b.SizeOf(whole) != b.size()) return false;
  const Binder::Repeating skip = kAddends == 2 ? b.Repeated(1 - whole, element, b.shape()) : Binder::Repeating();
  const gpu::NormArgs fixed{.element = element,
                            .rows = b.rows(),
                            .columns = b.columns(),
                            .skip_rows = skip.count / b.columns(),
                            .norm = NormOf(b, kAddends, element, kRms)};
  b.Add([=, x = b.Operand(whole, element), y = b.Result(element), sum = b.Result(element, 1)](
            const gpu::Device& device, const KernelArgs& a, cudaStream_t stream) {
    gpu::NormArgs args = fixed;
    args.skip = skip.place.At(a), args.y = y.At(a), args.sum = sum.At(a);
    return gpu::Normalize(device, x.At(a), args, stream);
  });
  return true;
}

bool LayerNorm(Binder& b) {
  const int64_t axis = b.call().Int("begin_norm_axis");
  return (axis == -1 || axis == b.rank() - 1) && Norm<1, false>(b);
}

bool EmbeddingNorm(Binder& b) {
  constexpr int kAddend = 2 * gpu::kMaxLookups;
  const gpu::Element element = b.Reduced();
  if (!AreConstantRows(b, {kAddend + 1, kAddend + 2})) return false;
  std::vector<gpu::Lookup> lookups;
  std::vector<std::pair<Place, Place>> places;
  for (int i = 0; i < kAddend && b.call().has(i); i += 2) {
    if (b.ShapeOf(i)[1] != b.columns()) return false;
    const Binder::Repeating ids = b.Repeated(i + 1, b.Stored(i + 1), {b.shape().begin(), b.shape().end() - 1});
    lookups.push_back({.table_rows = b.ShapeOf(i)[0],
                       .id_count = ids.count,
                       .id_element = ids.place.element,
                       .padding = b.call().Attr<Ints>("paddings")[i / 2]});
    places.emplace_back(b.Operand(i, element), ids.place);
  }
  const Binder::Repeating addend = b.Repeated(kAddend, element, b.shape());
  const gpu::NormArgs fixed{.element = element,
                            .rows = b.rows(),
                            .columns = b.columns(),
                            .skip_rows = addend.count / b.columns(),
                            .norm = NormOf(b, kAddend + 1, element)};
  b.Add([=, stray = b.card().stray(), y = b.Result(element), sum = b.Result(element, 1)](
            const gpu::Device& device, const KernelArgs& a, cudaStream_t stream) {
    std::vector<gpu::Lookup> bound = lookups;
    for (size_t i = 0; i < bound.size(); ++i)
      bound[i].table = places[i].first.At(a), bound[i].ids = places[i].second.At(a);
    gpu::NormArgs args = fixed;
    args.skip = addend.place.At(a), args.y = y.At(a), args.sum = sum.At(a);
    return gpu::NormalizeLookups(device, bound, stray, args, stream);
  });
  return true;
}

bool Activate(Binder& b, std::string_view name, bool gated) {
  const std::optional<gpu::Activation> activation = ActivationNamed(name);
  if (!activation || b.SizeOf(0) != (gated ? 2 : 1) * b.size()) return false;
  const gpu::Element element = ElementOfOperands(b, 1);
  b.Add([=, rows = b.rows(), columns = b.columns(), x = b.Operand(0, element), y = b.Result(element)](
            const gpu::Device& device, const KernelArgs& a, cudaStream_t stream) {
    return (gated ? gpu::GatedActivation : gpu::BiasActivation)(
        device,
        {.element = element, .rows = rows, .columns = columns, .x = x.At(a), .activation = *activation, .y = y.At(a)},
        stream);
  });
  return true;
}

bool Rotary(Binder& b) {
  if (b.rank() > 4 || b.SizeOf(0) != b.size() || b.columns() % 2 != 0 || b.ShapeOf(1) != b.ShapeOf(2)) return false;
  const Ints strides = BroadcastStrides(b.ShapeOf(1), 4);
  if (strides[3] != 1) return false;
  Ints dims = b.shape();
  dims.insert(dims.begin(), 4 - dims.size(), 1);
  const gpu::Element element = ElementOfOperands(b, 1);
  const gpu::RotaryArgs fixed{.element = element,
                              .batches = dims[0],
                              .outer = dims[1],
                              .inner = dims[2],
                              .size = dims[3],
                              .batch_stride = strides[0] / dims[3],
                              .outer_stride = strides[1] / dims[3],
                              .inner_stride = strides[2] / dims[3],
                              .interleaved = b.call().Flag("interleaved")};
  b.Add([fixed, x = b.Operand(0, element), cos = b.Operand(1, element), sin = b.Operand(2, element),
         y = b.Result(element)](const gpu::Device& device, const KernelArgs& a, cudaStream_t stream) {
    gpu::RotaryArgs args = fixed;
    args.x = x.At(a), args.cos = cos.At(a), args.sin = sin.At(a), args.y = y.At(a);
    return gpu::RotaryEmbedding(device, args, stream);
  });
  return true;
}

// One of q, k and v as [batches, heads, tokens, size].
struct Heads {
  Place place;
  Ints dims, strides;

  // A dim of 1 repeats.
  gpu::HeadStrides Strides() const { return {dims[0] > 1 ? strides[0] : 0, dims[1] > 1 ? strides[1] : 0, strides[2]}; }
};

bool Attention(Binder& b, const Heads& q, const Heads& k, const Heads& v, const Heads& y, int64_t group) {
  const OpCall& call = b.call();
  const Ints scores = {y.dims[0], y.dims[1], q.dims[2], k.dims[2]};
  if (y.dims[2] != q.dims[2] || v.dims[2] != k.dims[2] || y.dims[1] % group != 0) return false;
  gpu::AttentionArgs fixed{.element = b.Reduced(),
                           .batches = scores[0],
                           .heads = scores[1],
                           .queries = scores[2],
                           .keys = scores[3],
                           .size = q.dims[3],
                           .value_size = v.dims[3],
                           .group = group,
                           .q_strides = q.Strides(),
                           .k_strides = k.Strides(),
                           .v_strides = v.Strides(),
                           .y_strides = y.Strides(),
                           .scale = static_cast<float>(call.Attr<double>("scale")),
                           .causal = call.Flag("causal"),
                           .zeros_for_nan = call.Text("masked_row") == "zeros"};
  // The mask stays as it is stored: the lowest float32 would become -inf in a half, and mean something else.
  const Place mask = b.Operand(3);
  if (call.has(3)) {
    const Ints strides = BroadcastStrides(b.ShapeOf(3), 4);
    if (strides[3] != 0 && b.ShapeOf(3).back() != scores[3]) return false;
    fixed.mask = {nullptr,
                  mask.element,
                  {strides[0], strides[1], strides[2]},
                  strides[3],
                  static_cast<float>(call.Attr<double>("mask_value")),
                  call.Flag("mask_fills")};
  }
  b.Add([=](const gpu::Device& device, const KernelArgs& a, cudaStream_t stream) {
    gpu::AttentionArgs args = fixed;
    args.q = q.place.At(a), args.k = k.place.At(a), args.v = v.place.At(a), args.y = y.place.At(a),
    args.mask.data = mask.At(a);
    return gpu::Attention(device, args, stream);
  });
  return true;
}

bool Sdpa(Binder& b) {
  const auto operand = [&](int i) { return Heads{b.Operand(i, b.Reduced()), b.ShapeOf(i), StridesOf(b.ShapeOf(i))}; };
  return Attention(b, operand(0), operand(1), operand(2), {b.Result(b.Reduced()), b.shape(), StridesOf(b.shape())},
                   b.call().Int("group"));
}

bool MultiheadAttention(Binder& b) {
  const int64_t heads = b.call().Int("heads"), kv_heads = b.call().Int("kv_heads");
  // `count` heads from the `first` on, of a tensor [B, S, all * size].
  const auto heads_in = [](Place place, const Ints& shape, int64_t all, int64_t first, int64_t count) {
    const int64_t size = shape[2] / all;
    return Heads{place + first * size, {shape[0], count, shape[1], size}, {shape[1] * shape[2], size, shape[2]}};
  };
  const auto whole = [&](int i, int64_t count) {
    return heads_in(b.Operand(i, b.Reduced()), b.ShapeOf(i), count, 0, count);
  };
  const Heads y = heads_in(b.Result(b.Reduced()), b.shape(), heads, 0, heads);
  if (b.call().has(1))
    return Attention(b, whole(0, heads), whole(1, kv_heads), whole(2, kv_heads), y, heads / kv_heads);
  const Place packed = b.Operand(0, b.Reduced());
  const auto part = [&](int64_t first, int64_t count) {
    return heads_in(packed, b.ShapeOf(0), heads + 2 * kv_heads, first, count);
  };
  return Attention(b, part(0, heads), part(heads, kv_heads), part(heads + kv_heads, kv_heads), y, heads / kv_heads);
}

constexpr Binding kBindings[] = {
    {"layer_norm", LayerNorm},
    {"rms_norm", Norm<1, true>},
    {"skip_layer_norm", Norm<2, false>},
    {"skip_rms_norm", Norm<2, true>},
    {"fused_embedding_eltwise_layernorm", EmbeddingNorm},
    {"relu", [](Binder& b) { return Activate(b, "relu", false); }},
    {"silu", [](Binder& b) { return Activate(b, "silu", false); }},
    {"gelu", [](Binder& b) { return Activate(b, b.call().Flag("approximate") ? "gelu_tanh" : "gelu", false); }},
    {"gated_activation", [](Binder& b) { return Activate(b, b.call().Text("activation_type"), true); }},
    {"rotary_embedding", Rotary},
    {"sdpa", Sdpa},
    {"multihead_attention", MultiheadAttention},
};

}  // namespace

bool BindFused(Binder& binder) { return BindNamed(kBindings, binder); }

}  // namespace graphfuse::cuda
