// Shape rules and plain evaluation, against values derived by hand.
#include "support.h"

namespace graphfuse {
namespace {

using Table = std::initializer_list<std::pair<const char*, const char*>>;

// The operands that the tables may name.
constexpr std::string_view kGraph = R"(graph(seq: f32[B, S, 8], past: f32[B, P, 8], photo: f32[B, 3, 9, 9]) {{
  const v: f32[3] = [1, 2, 3]
  const signed: f32[3] = [-2, 0, 4]
  const pair: f32[2] = [10, 20]
  const m: f32[2, 3] = [1, 2, 3, 4, 5, 6]
  const line: f32[1, 1, 4] = [1, 2, 3, 4]
  const taps: f32[1, 1, 2] = [1, 10]
  const filters: f32[4, 3, 3, 3] = 1
  const empty: f32[0] = 0
  const no_index: i64[0] = 0
  {}
  return y
}})";

absl::StatusOr<Model> ModelOf(std::string_view lines) {
  return ParseModel(fmt::format(kGraph, Contains(lines, '=') ? std::string(lines) : fmt::format("y = {}", lines)));
}

absl::StatusOr<NamedTensors> Evaluate(std::string_view lines) {
  GF_ASSIGN_OR_RETURN(Model model, ModelOf(lines));
  return Open(std::move(model), false)
      .Run({{"seq", Literal("f32[1, 1, 8] = 0")},
            {"past", Literal("f32[1, 1, 8] = 0")},
            {"photo", Literal("f32[1, 3, 9, 9] = 0")}});
}

std::string TypeOf(std::string_view lines) { return Must(ModelOf(lines)).graph->outputs()[0]->type().ToString(); }

void ExpectValues(Table table) {
  for (const auto& [lines, literal] : table) {
    SCOPED_TRACE(lines);
    const absl::StatusOr<NamedTensors> outputs = Evaluate(lines);
    EXPECT_EQ(Outcome(outputs), "OK");
    if (outputs.ok()) ExpectTensor(outputs->front().tensor, literal);
    EXPECT_EQ(TypeOf(lines), Literal(literal).type().ToString());
  }
}

void ExpectErrors(Table table) {
  for (const auto& [lines, error] : table) EXPECT_THAT(Outcome(Evaluate(lines)), HasSubstr(error)) << lines;
}

TEST(Ops, Elementwise) {
  ExpectValues({
      {"elementwise_add(m, v)", "f32[2, 3] = [2, 4, 6, 5, 7, 9]"},
      {"elementwise_sub(pair, m) {axis: 0}", "f32[2, 3] = [9, 8, 7, 16, 15, 14]"},
      {"elementwise_div([-7, 7], 2)", "i64[2] = [-3, 3]"},
      {"elementwise_floordiv([-7, 7], 2)", "i64[2] = [-4, 3]"},
      {"elementwise_mod([-7, 7], [3, -3])", "i64[2] = [2, -2]"},
      {"elementwise_fmod([-7, 7], [3, -3])", "i64[2] = [-1, 1]"},
      {"elementwise_add([9007199254740992], 1)", "i64[1] = [9007199254740993]"},
      {"round([0.5, 1.5, -2.5])", "f32[3] = [0, 2, -2]"},
      {"c = less_than(signed, v)\ny = where(c, v, signed)", "f32[3] = [1, 2, 4]"},
      {"clip(signed, none, 1.0)", "f32[3] = [-2, 0, 1]"},
      {"scale(v) {scale: 2, bias: 1, bias_after_scale: false}", "f32[3] = [4, 6, 8]"},
      {"leaky_relu(signed) {alpha: 0.25}", "f32[3] = [-0.5, 0, 4]"},
      {"hard_swish(signed)", "f32[3] = [-0.33333333, 0, 4]"},
      {"gelu([1.0])", "f32[1] = [0.84134475]"},
      {"gelu([1.0]) {approximate: true}", "f32[1] = [0.84119199]"},
      {"sigmoid([-1000.0, 0.0, 1000.0])", "f32[3] = [0, 0.5, 1]"},
      {"softplus([-1000.0, 1000.0])", "f32[2] = [0, 1000]"},
  });
  ExpectErrors({{"elementwise_div([1], 0)", "division by zero"}, {"elementwise_add(v, pair)", "broadcast"}});
}

TEST(Ops, ProductsReductionsAndNorms) {
  ExpectValues({
      {"matmul(m, v)", "f32[2] = [14, 32]"},
      {"matmul(m, m) {transpose_y: true, alpha: 0.5}", "f32[2, 2] = [7, 16, 16, 38.5]"},
      {"fc(m, m, [-20.0, 0.0]) {transpose_w: true, activation_type: 'relu'}", "f32[2, 2] = [0, 32, 12, 77]"},
      {"reduce_sum(m)", "f32[] = 21"},
      {"reduce_mean(m, [-1]) {keep_dim: true}", "f32[2, 1] = [2, 5]"},
      {"reduce_prod(empty)", "f32[] = 1"},
      {"arg_max([1.0, 5.0, 5.0]) {axis: 0}", "i64[] = 1"},
      {"cumsum(v, 0) {exclusive: true, reverse: true}", "f32[3] = [5, 3, 0]"},
      {"softmax([1000.0, 1000.0, -1000.0])", "f32[3] = [0.5, 0.5, 0]"},
      {"layer_norm([9999.0, 10001.0], pair, pair) {epsilon: 3}", "f32[2] = [5, 30]"},
      {"batch_norm(m, v, signed, v, [3.0, 3.0, 3.0]) {epsilon: 1}", "f32[2, 3] = [-2, 0, 4, -0.5, 3, 8.5]"},
  });
  ExpectErrors({{"matmul(m, m)", "cannot multiply f32[2, 3] by f32[2, 3]"}});
}

TEST(Ops, Epilogues) {
  ExpectValues({
      {"fc(m, m, [-20.0, 0.0], pair) {transpose_w: true, activation_type: 'relu'}", "f32[2, 2] = [10, 52, 22, 97]"},
      {"fused_conv(line, taps, [0.5], signed, [2.0], [1.0]) {activation_type: 'clip', alpha: 20, beta: 45}",
       "f32[1, 1, 3] = [41, 66, 91]"},
      {"fused_conv(line, taps, none, signed) {activation_type: 'clip', beta: 30, residual_last: true}",
       "f32[1, 1, 3] = [19, 30, 34]"},
      {"fused_conv(line, taps, [-2.0]) {transposed: true, activation_type: 'relu'}",
       "f32[1, 1, 5] = [0, 10, 21, 32, 38]"},
  });
}

TEST(Ops, FusedOpsOfTransformers) {
  ExpectValues({
      {"rms_norm([1.0, 7.0], pair) {epsilon: 0}", "f32[2] = [2, 28]"},
      {"y, _ = skip_rms_norm([0.0, 3.0], [1.0, 4.0], pair) {epsilon: 0}", "f32[2] = [2, 28]"},
      {"_, y = skip_layer_norm(v, signed)", "f32[3] = [-1, 2, 7]"},
      {"_, y = fused_embedding_eltwise_layernorm(m, [-1, 0], m, [0], none, none, signed)",
       "f32[2, 3] = [3, 7, 13, 0, 4, 10]"},
      {"_, y = fused_embedding_eltwise_layernorm(m, [1, 0]) {paddings: [0, -1, -1]}", "f32[2, 3] = [4, 5, 6, 0, 0, 0]"},
      {"gated_activation([-1.0, 2.0, 3.0, 4.0]) {activation_type: 'relu'}", "f32[2] = [0, 8]"},
      {"rotary_embedding(line, [1.0], [10.0])", "f32[1, 1, 4] = [-29, -38, 13, 24]"},
      {"rotary_embedding(line, [1.0], [10.0]) {interleaved: true}", "f32[1, 1, 4] = [-19, 12, -37, 34]"},
  });
}

// With a scale of 0, a query takes the mean of the values that it sees.
TEST(Ops, AttentionMasks) {
  const auto attend = [](std::string_view mask, std::string_view attributes) {
    return fmt::format(
        "x = reshape(line, [1, 1, 4, 1])\nq = slice(x, [0], [2], [2])\nmask = {}\n"
        "r = sdpa(q, x, x, mask) {{scale: 0, {}}}\ny = reshape(r, [-1])",
        mask, attributes);
  };
  const char *all = "less_than(line, 9.0)", *two = "less_than(line, 3.0)", *none = "less_than(line, 0.0)";
  ExpectValues({
      {attend(two, "causal: false").c_str(), "f32[2] = 1.5"},
      {attend(all, "causal: true").c_str(), "f32[2] = [2, 2.5]"},
      {attend("log([1.0, 1.0, 0.0, 2.0])", "causal: false").c_str(), "f32[2] = 2.75"},
      {attend(none, "masked_row: 'zeros'").c_str(), "f32[2] = 0"},
      {attend(none, "mask_value: -100, mask_fills: true").c_str(), "f32[2] = 2.5"},
      {"x = reshape(line, [1, 1, 4])\ny = multihead_attention(x) {heads: 2, kv_heads: 1}", "f32[1, 1, 2] = 4"},
  });
}

TEST(Ops, Windows) {
  ExpectValues({
      {"conv(line, taps, [0.5])", "f32[1, 1, 3] = [21.5, 32.5, 43.5]"},
      {"conv(line, taps) {pads: [1, 0], strides: [2]}", "f32[1, 1, 2] = [10, 32]"},
      {"conv(line, taps) {dilations: [2]}", "f32[1, 1, 2] = [31, 42]"},
      {"conv(line, taps) {auto_pad: 'same_lower'}", "f32[1, 1, 4] = [10, 21, 32, 43]"},
      {"conv_transpose(line, taps)", "f32[1, 1, 5] = [1, 12, 23, 34, 40]"},
      {"max_pool(line) {window: [3], strides: [2], rounding: 'ceil'}", "f32[1, 1, 2] = [3, 4]"},
      {"avg_pool(line) {window: [2], strides: [2], pads: [1, 1]}", "f32[1, 1, 3] = [1, 2.5, 4]"},
      {"avg_pool(line) {window: [2], strides: [2], pads: [1, 1], count_pads: true}", "f32[1, 1, 3] = [0.5, 2.5, 2]"},
      {"adaptive_avg_pool(line) {size: [3]}", "f32[1, 1, 3] = [1.5, 2.5, 3.5]"},
      {"interpolate(pair, [4]) {mode: 'linear'}", "f32[4] = [10, 12.5, 17.5, 20]"},
      {"interpolate(pair, [3]) {mode: 'linear', coordinates: 'align_corners'}", "f32[3] = [10, 15, 20]"},
  });
}

TEST(Ops, Moves) {
  ExpectValues({
      {"reshape(m, [0, 1, -1])", "f32[2, 1, 3] = [1, 2, 3, 4, 5, 6]"},
      {"view(m, [3, -1])", "f32[3, 2] = [1, 2, 3, 4, 5, 6]"},
      {"squeeze(line, [0, 2]) {lenient: true}", "f32[1, 4] = [1, 2, 3, 4]"},
      {"unsqueeze(v, [0, -1])", "f32[1, 3, 1] = [1, 2, 3]"},
      {"transpose(m)", "f32[3, 2] = [1, 4, 2, 5, 3, 6]"},
      {"concat(v, empty, pair)", "f32[5] = [1, 2, 3, 10, 20]"},
      {"stack(v, signed) {axis: -1}", "f32[3, 2] = [1, -2, 2, 0, 3, 4]"},
      {"_, y = split(m, [1, -1]) {axis: 1}", "f32[2, 2] = [2, 3, 5, 6]"},
      {"slice(v, [-1], [-100], [0], [-2])", "f32[2] = [3, 1]"},
      {"slice(m, [1], [100], [0]) {dropped: [0]}", "f32[3] = [4, 5, 6]"},
      {"gather(m, [-1, 0]) {axis: 1}", "f32[2, 2] = [3, 1, 6, 4]"},
      {"gather_nd(m, [1, 2])", "f32[] = 6"},
      {"embedding(m, [1, 0]) {padding: 0}", "f32[2, 3] = [4, 5, 6, 0, 0, 0]"},
      {"expand(pair, [2, -1])", "f32[2, 2] = [10, 20, 10, 20]"},
      {"tile(pair, [2])", "f32[4] = [10, 20, 10, 20]"},
      {"range(5, 0, -2)", "i64[3] = [5, 3, 1]"},
      {"trilu(m, 1)", "f32[2, 3] = [0, 2, 3, 0, 0, 6]"},
      {"full_like(v) {value: 2, dtype: 'i32'}", "i32[3] = 2"},
  });
  ExpectErrors({
      {"reshape(m, [4, -1])", "do not fill"},
      {"view(m, [-1, -1])", "one -1"},
      {"squeeze(line, [2])", "is not 1"},
      {"transpose(m) {perm: [0, 0]}", "permutation"},
      {"gather(v, [3])", "index 3 is outside"},
      {"embedding(m, [-2])", "id -2 is outside"},
      {"range(0, 1, 0)", "step is 0"},
  });
}

TEST(Ops, PadHasThreeModes) {
  ExpectValues({
      {"pad(v, [1, 2], 9.0)", "f32[6] = [9, 1, 2, 3, 9, 9]"},
      {"pad(v, [2, 1]) {mode: 'reflect'}", "f32[6] = [3, 2, 1, 2, 3, 2]"},
      {"pad(v, [1, 4]) {mode: 'replicate'}", "f32[8] = [1, 1, 2, 3, 3, 3, 3, 3]"},
      {"pad(m, [-1, 1], none, [1])", "f32[2, 3] = [2, 3, 0, 5, 6, 0]"},
      {"pad(empty, [1, 0])", "f32[1] = 0"},
      {"pad([1], [0, 1], 9007199254740993)", "i64[2] = [1, 9007199254740993]"},
  });
  ExpectErrors({
      {"pad(v, [1, 1], pair)", "in mode constant"},
      {"pad(v, [1, 1], 9.0) {mode: 'reflect'}", "value must be absent"},
      {"pad(v, [3, 0]) {mode: 'reflect'}", "reflect padding of 3 needs a larger dim"},
      {"pad(empty, [1, 0]) {mode: 'replicate'}", "replicate padding has no edge"},
      {"pad(v, [-2, -2])", "crops more"},
  });
}

TEST(Ops, PackFallsBackForEmptyItems) {
  ExpectValues({{"pack([3], no_index, 5) {fallback: [7, 8, 9]}", "i64[3] = [3, 8, 5]"}});
  ExpectErrors({{"pack([3], no_index)", "item 1 of the list is empty"}, {"pack([1, 2])", "not one number"}});
}

TEST(Ops, ShapesStaySymbolic) {
  for (const auto& [lines, type] : Table{
           {"reshape(seq, [-1, 8])", "f32[B*S, 8]"},
           {"reshape(seq, [0, 0, 2, -1])", "f32[B, S, 2, 4]"},
           {"concat(past, seq) {axis: 1}", "f32[B, P+S, 8]"},
           {"matmul(seq, past) {transpose_y: true}", "f32[B, S, P]"},
           {"multihead_attention(seq, past, past) {heads: 2, kv_heads: 2, causal: true}", "f32[B, S, 8]"},
           {"conv(photo, filters) {strides: [2, 2], pads: [1, 1, 1, 1]}", "f32[B, 4, 5, 5]"},
           {"s = shape_of(seq)\nn = gather(s, 1)\np = pack(n, n)\ny = full(p, 0.0)", "f32[S, S]"},
           {"y: f32[7] = paddle.mine(seq)", "f32"},  // What an opaque op declares is no fact.
       }) {
    EXPECT_EQ(TypeOf(lines), type) << lines;
  }
}

}  // namespace
}  // namespace graphfuse
