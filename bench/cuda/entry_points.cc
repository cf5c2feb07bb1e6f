// The float16 kernels for ctypes. Every argument is a pointer or an int64, and the result is an error's text, or null.
#include <cmath>
#include <utility>

#include "graphfuse/kernels/cuda/activation.h"
#include "graphfuse/kernels/cuda/attention.h"
#include "graphfuse/kernels/cuda/fc.h"
#include "graphfuse/kernels/cuda/rotary.h"

namespace graphfuse::kernels::cuda {
namespace {

constexpr Element kHalf = Element::kF16;

const Device& Card() {
  static const Device device = Device::Current().value();
  return device;
}

const char* Text(std::string text) {
  static std::string kept;
  kept = std::move(text);
  return kept.c_str();
}

const char* Outcome(const absl::Status& status) { return status.ok() ? nullptr : Text(status.ToString()); }

FcParams FcOf(int64_t rows, int64_t depth, int64_t columns, int64_t activation, int64_t norm) {
  return {.element = kHalf,
          .rows = rows,
          .depth = depth,
          .columns = columns,
          .activation = static_cast<Activation>(activation),
          .skip_rows = norm * rows,
          .norm = norm != 0 ? std::optional(Norm()) : std::nullopt};
}

std::vector<FcDesign> designs;
FcDesign last_used;

}  // namespace

extern "C" {

// Gives one design a line, for `fc` to name by index.
const char* fc_designs(int64_t rows, int64_t depth, int64_t columns, int64_t activation, int64_t norm) {
  designs = Fc::Designs(Card(), FcOf(rows, depth, columns, activation, norm));
  std::string lines;
  for (const FcDesign& design : designs) lines += design.ToString() + "\n";
  return Text(lines);
}

const char* fc_choice() { return Text(last_used.ToString()); }

// A negative `design` is the default. With a skip there is a norm.
const char* fc(void* x, void* w, void* bias, void* skip, void* gamma, void* beta, void* y, void* workspace,
               int64_t workspace_bytes, int64_t rows, int64_t depth, int64_t columns, int64_t activation,
               int64_t design, cudaStream_t stream) {
  FcParams params = FcOf(rows, depth, columns, activation, skip != nullptr);
  params.weights = w, params.bias = bias;
  if (params.norm) params.norm = {gamma, beta};
  const absl::StatusOr<Fc> prepared =
      design < 0 ? Fc::Prepare(Card(), params) : Fc::Prepare(Card(), params, designs[design]);
  if (!prepared.ok()) return Outcome(prepared.status());
  last_used = prepared->design();
  if (std::cmp_greater(prepared->workspace_bytes(), workspace_bytes))
    return "UNIMPLEMENTED: the workspace is too small";
  return Outcome(prepared->Run({.x = x, .skip = skip, .y = y, .workspace = workspace}, stream));
}

// With no beta it is an rms_norm.
const char* norm(void* x, void* skip, void* gamma, void* beta, void* y, int64_t rows, int64_t columns,
                 cudaStream_t stream) {
  return Outcome(Normalize(Card(), x,
                           {.element = kHalf,
                            .rows = rows,
                            .columns = columns,
                            .skip = skip,
                            .norm = {gamma, beta, 1e-5f, beta == nullptr},
                            .y = y},
                           stream));
}

const char* embed(void* table, void* ids, void* positions, void* gamma, void* beta, void* y, int64_t rows,
                  int64_t columns, int64_t tokens, cudaStream_t stream) {
  const Lookup lookups[] = {{table, rows, ids, rows}};
  return Outcome(NormalizeLookups(Card(), lookups, nullptr,
                                  {.element = kHalf,
                                   .rows = rows,
                                   .columns = columns,
                                   .skip = positions,
                                   .skip_rows = tokens,
                                   .norm = {gamma, beta},
                                   .y = y},
                                  stream));
}

// With no bias it is the gated silu.
const char* activate(void* x, void* bias, void* y, int64_t rows, int64_t columns, cudaStream_t stream) {
  const ActivationArgs args{kHalf,   rows, columns, x, bias, bias != nullptr ? Activation::kGelu : Activation::kSilu,
                            nullptr, 0,    y};
  return Outcome((bias != nullptr ? BiasActivation : GatedActivation)(Card(), args, stream));
}

const char* rotary(void* x, void* cos, void* sin, void* y, int64_t batches, int64_t tokens, int64_t heads, int64_t size,
                   cudaStream_t stream) {
  return Outcome(
      RotaryEmbedding(Card(), {kHalf, batches, tokens, heads, size, x, cos, sin, 0, 1, 0, false, y}, stream));
}

// All are [batch, token, head, size], and the mask is [batch, token].
const char* attention(void* q, void* k, void* v, void* mask, void* y, int64_t batches, int64_t tokens, int64_t heads,
                      int64_t size, int64_t capability, cudaStream_t stream) {
  const HeadStrides s{tokens * heads * size, size, heads * size};
  Device device = Card();
  if (capability > 0) device.capability = static_cast<int>(capability);
  return Outcome(Attention(device,
                           {kHalf,
                            batches,
                            heads,
                            tokens,
                            tokens,
                            size,
                            size,
                            1,
                            q,
                            k,
                            v,
                            y,
                            s,
                            s,
                            s,
                            s,
                            1 / std::sqrt(static_cast<float>(size)),
                            {mask, kHalf, {tokens}}},
                           stream));
}
}

}  // namespace graphfuse::kernels::cuda
