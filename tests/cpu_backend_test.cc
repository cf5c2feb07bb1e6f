// Which kernels the CPU runs for a graph, and that they give the plain evaluator's numbers in any layout.
#include <random>
#include <thread>

#include "graphfuse/api/verify.h"
#include "support.h"

namespace graphfuse {
namespace {

constexpr std::string_view kImages = R"(graph(x: f32[2, 18, 9, 11], z: f32[2, 18, 9, 11], gate: f32[2, 18, 1, 1]) {{
  const dense: f32[18, 18, 3, 3] = random(0, 0.1)
  const depthwise: f32[18, 1, 3, 3] = random(0, 0.3)
  const pointwise: f32[18, 18, 1, 1] = random(0, 0.2)
  const grouped: f32[18, 6, 2, 2] = random(0, 0.2)
  const b: f32[18] = random()
  const g: f32[18] = random(1, 0.1)
  {}
  return y
}})";

constexpr std::string_view kTokens =
    R"(graph(x: f32[2, 37, 24], z: f32[2, 37, 24], mask: f32[2, 1, 1, 37], keep: bool[37, 37]) {{
  const w: f32[24, 24] = random(0, 0.2)
  const b: f32[24] = random()
  const g: f32[24] = random(1, 0.1)
  {}
  return y
}})";

struct Case {
  std::string_view nodes;
  std::string_view kernels;  // In their order, but for the copies between layouts.
  int copies;
};

void Check(const std::string& text, const Case& expected) {
  SCOPED_TRACE(expected.nodes);
  const auto profile = std::make_shared<Profile>();
  const Session session =
      Must(Session::Create(Must(ParseModel(text)), {{.threads = 1, .profile = profile}, std::nullopt}));
  Must(session.Run(Must(GenerateFeed(*session.model().graph, 0))));
  std::vector<ProfileEntry> entries = profile->Take();
  EXPECT_EQ(std::erase_if(entries, [](const ProfileEntry& entry) { return entry.kernel == "copy"; }), expected.copies);
  EXPECT_EQ(Join(entries, [](const ProfileEntry& entry) { return std::string(entry.kernel); }), expected.kernels);
  ExpectSameNumbers(Must(ParseModel(text)), Must(ParseModel(text)));
}

// The profile merges the copies that are made for one node.
constexpr Case kImageCases[] = {
    {"c = conv(x, dense, b) {pads: [1, 0, 2, 1], strides: [2, 1]}\ny = relu(c)", "dense conv", 1},
    {"y = conv(x, grouped) {groups: 3, auto_pad: 'same_lower'}", "dense conv", 1},
    {"c = conv(x, pointwise)\ns = elementwise_add(c, z)\nh = hard_swish(s)\nm = elementwise_mul(h, g) {axis: 1}\n"
     "t = elementwise_sub(m, 2.0)\ny = elementwise_add(x, t)",
     "pointwise conv", 1},
    {"c = conv(x, pointwise, b)\nm = elementwise_mul(c, 3.0)\ny = sigmoid(m)", "pointwise conv, elementwise", 2},
    {"c = conv(x, pointwise)\nr = relu(c)\ny = elementwise_add(r, c)", "pointwise conv, elementwise", 2},
    {"y = fused_conv(x, dense, b, z, g, b) {pads: [1, 1, 1, 1], activation_type: 'clip', alpha: -1.0, beta: 2.0}",
     "dense conv", 1},
    {"y = fused_conv(x, depthwise, none, gate) {pads: [1, 1, 1, 1], groups: 18, activation_type: 'silu', "
     "residual_last: true}",
     "depthwise conv", 1},
    {"y = fused_conv(gate, pointwise, b, x)", "pointwise conv, elementwise", 0},
    {"d = conv(x, depthwise, b) {groups: 18, strides: [2, 2]}\nr = relu(d)\ny = conv(r, pointwise)", "separable conv",
     1},
    {"m = elementwise_mul(gate, x)\ny = conv(m, pointwise, b)", "gated conv", 1},
    {"y = conv_transpose(x, grouped, b) {groups: 3, strides: [2, 3], pads: [1, 0, 0, 1], output_padding: [1, 0]}",
     "transposed conv", 1},
    {"y = conv(x, z)", "unfolded conv", 0},
    {"t = transpose(x) {perm: [0, 2, 3, 1]}\nc = conv(t, dense) {channels_last: true}\ny = max_pool(c) {window: [2, "
     "2], channels_last: true}",
     "dense conv, resample", 1},
    {"c = conv(x, pointwise)\nd = conv(c, depthwise) {groups: 18, pads: [1, 1, 1, 1]}\nj = concat(c, d) {axis: 1}\n"
     "y = transpose(j) {perm: [0, 2, 3, 1]}",
     "pointwise conv, depthwise conv", 1},
    {"s = reshape(x, [2, 18, 99])\nf = reshape(dense, [18, 18, 9])\ny = conv(s, f, b) {dilations: [2], pads: [3, 0]}",
     "dense conv", 1},
    {"y = avg_pool(x) {window: [3, 2], strides: [2, 2], pads: [1, 1, 1, 0], rounding: 'ceil', count_pads: true}",
     "resample", 1},
    {"y = avg_pool(x) {window: [3, 3], pads: [2, 1, 2, 1], dilations: [2, 1]}", "resample", 1},
    {"y = max_pool(x) {window: [3, 3], strides: [2, 2], auto_pad: 'same_upper'}", "resample", 1},
    {"y = adaptive_avg_pool(x) {size: [4, 3]}", "resample", 1},
    {"y = adaptive_avg_pool(x)", "reduction", 0},
    {"y = interpolate(x, [20, 7]) {axes: [2, 3], mode: 'linear', coordinates: 'align_corners'}", "resample", 1},
    {"y = interpolate(x, none, [1.0, 1.0, 1.1, 2.5]) {mode: 'linear'}", "resample", 1},
    {"u = interpolate(gate, [9, 11]) {axes: [2, 3], coordinates: 'asymmetric', rounding: 'floor'}\ny = "
     "elementwise_add(u, z)",
     "resample", 1},
    {"y = interpolate(x, [5]) {axes: [1]}", "resample", 0},
    {"y = batch_norm(x, g, b, b, g)", "elementwise", 0},
    {"y = reduce_max(x, [0, 2])", "reduction", 1},
    {"y = softmax(x) {axis: 1}", "softmax", 0},
};

constexpr Case kTokenCases[] = {
    {"y = fc(x, w, b, z) {in_num_col_dims: 2, activation_type: 'gelu'}", "gemm", 0},
    {"p = matmul(x, w)\ns = elementwise_add(b, p)\ny = tanh(s)", "gemm", 0},
    {"t = transpose(z) {perm: [0, 2, 1]}\ny = matmul(x, t)", "batch matmul", 0},
    {"y = rms_norm(x, g)", "norm", 0},
    {"n, s = skip_layer_norm(x, b, g, b)\ny = elementwise_mul(n, s)", "norm, elementwise", 0},
    {"y, _ = skip_rms_norm(b, z)", "norm", 1},
    {"y = gated_activation(x) {activation_type: 'silu'}", "elementwise", 0},
    {"y = multihead_attention(x, z, z, mask) {heads: 3, kv_heads: 3, scale: 0.3}", "attention", 0},
    {"y = multihead_attention(x, none, none, keep) {heads: 4, kv_heads: 1, mask_value: -3.0, mask_fills: true}",
     "attention", 0},
    {"r = reshape(x, [2, 37, 3, 8])\nh = transpose(r) {perm: [0, 2, 1, 3]}\no = sdpa(h, h, h) {causal: true, scale: "
     "0.2}\n"
     "t = transpose(o) {perm: [0, 2, 1, 3]}\ny = reshape(t, [2, 37, 24])",
     "attention", 0},
    {"a = elementwise_mul(x, x)\nc = elementwise_max(z, b)\nd = elementwise_div(a, g)\ns = elementwise_sub(d, c)\ny = "
     "prelu(s, b)",
     "elementwise", 0},
    {"y = gather(x, [3, -1, 0]) {axis: 1}", "lookup", 0},
    {"f = gather(x, -2) {axis: 1}\ny = fc(f, w)", "gemm", 0},
    {"c = greater_than(x, b)\nd = less_equal(z, x)\nf = cast(d) {to: 'f32'}\ny = where(c, f, g)",
     "condition, condition, condition, condition", 0},
    {"i = cast(x) {to: 'i64'}\ne = not_equal(i, 0)\nf = cast(i) {to: 'f32'}\ny = where(e, z, f)",
     "plain evaluator, condition, condition, condition", 0},
    {"i = cast(x) {to: 'i32'}\nk = cast(b) {to: 'i32'}\ny = equal(k, i)", "plain evaluator, condition", 0},
    {"y = tile(x, [1, 2, 3])", "", 1},
    {"y = stack(x, z) {axis: -1}", "", 1},
};

TEST(CpuBackend, FusesAndKeepsLayouts) {
  for (const Case& each : kImageCases) Check(fmt::format(kImages, each.nodes), each);
  for (const Case& each : kTokenCases) Check(fmt::format(kTokens, each.nodes), each);
}

// Every value has the shape of the inputs, so that any of them can feed any op. `a` and `b` are operands.
// NOLINTBEGIN(bugprone-suspicious-missing-comma)
constexpr std::string_view kShapeKeepers[] = {
    "{v} = conv({a}, dense, bias) {{pads: [1, 1, 1, 1]}}",
    "{v} = conv({a}, pointwise)",
    "{v} = conv({a}, pointwise, bias) {{channels_last: true}}",
    "{v} = conv({a}, depthwise) {{pads: [2, 1, 0, 1], groups: 8}}",
    "{v} = fused_conv({a}, pointwise, bias, {b}) {{activation_type: 'relu'}}",
    "{v} = elementwise_add({a}, {b})",
    "{v} = elementwise_add({a}, bias) {{axis: 1}}",
    "{v} = elementwise_mul({a}, bias)",
    "{v} = scale({a}) {{scale: -0.7, bias: 0.5}}",
    "{v} = tanh({a})",
    "{v} = relu({a})",
    "{v} = transpose({a}) {{perm: [0, 3, 1, 2]}}",
    "{v} = transpose({a}) {{perm: [0, 2, 1, 3]}}",
    "{v} = slice({a}, [-1], [-9], [1], [-1])",
    "{v}r = reshape({a}, [2, 2, 4, 8, 8])\n{v}t = transpose({v}r) {{perm: [0, 2, 1, 3, 4]}}\n{v} = reshape({v}t, [2, "
    "8, 8, 8])",
    "{v}j = concat({a}, {b}) {{axis: 1}}\n{v} = slice({v}j, [3], [11], [1])",
    "{v}j = concat({a}, {b}, {a}) {{axis: 3}}\n{v} = slice({v}j, [1], [24], [3], [3])",
    "{v}j = concat({a}, {b}) {{axis: 0}}\n{v}k = concat({v}j, {a}) {{axis: 0}}\n{v} = slice({v}k, [1], [6], [0], [3])",
    "{v}p = adaptive_avg_pool({a})\n{v} = elementwise_mul({b}, {v}p)",
    "{v}p = reduce_mean({a}, [1]) {{keep_dim: true}}\n{v} = expand({v}p, [2, 8, 8, 8])",
    "{v}p = max_pool({a}) {{window: [2, 2], strides: [2, 2]}}\n{v} = interpolate({v}p, [8, 8]) {{axes: [2, 3], mode: "
    "'linear'}}",
    "{v} = softmax({a}) {{axis: 1}}",
    "{v} = matmul({a}, {b}) {{alpha: 0.1}}",
    "{v} = fc({a}, matrix, bias, {b}) {{in_num_col_dims: 3}}",
    "{v} = sdpa({a}, {b}, {a}, {b}) {{scale: 0.1}}",
    "{v} = sin({a})",
};
// NOLINTEND(bugprone-suspicious-missing-comma)

std::string RandomGraph(int seed) {
  std::mt19937 bits(seed);
  std::string text = R"(graph(v0: f32[2, 8, 8, 8], v1: f32[2, 8, 8, 8]) {
    const dense: f32[8, 8, 3, 3] = random(0, 0.1)
    const depthwise: f32[8, 1, 3, 3] = random(0, 0.3)
    const pointwise: f32[8, 8, 1, 1] = random(0, 0.3)
    const matrix: f32[8, 8] = random(0, 0.3)
    const bias: f32[8] = random(0, 0.5)
  )";
  constexpr int kValues = 9;
  const auto before = [&](int value) { return fmt::format("v{}", bits() % 3 != 0 ? value - 1 : bits() % value); };
  for (int value = 2; value < kValues; ++value) {
    const std::string_view node = kShapeKeepers[bits() % std::size(kShapeKeepers)];
    const std::string a = before(value), b = fmt::format("v{}", bits() % value), v = fmt::format("v{}", value);
    text += fmt::format(fmt::runtime(node), fmt::arg("v", v), fmt::arg("a", a), fmt::arg("b", b)) + "\n";
  }
  return text + fmt::format("return v{}, {}\n}}", kValues - 1, before(kValues));
}

TEST(CpuBackend, AgreesWithPlainEvaluationOnRandomGraphs) {
  for (int seed = 0; seed < 300; ++seed) {
    const std::string text = RandomGraph(seed);
    SCOPED_TRACE(text);
    ExpectSameNumbers(Must(ParseModel(text)), Must(ParseModel(text)));
  }
}

TEST(CpuBackend, ServesSeveralThreadsAndSharesAPool) {
  const std::string text = R"(graph(x: f32[N, 200]) {
    const w: f32[200, 200] = random(0, 0.1)
    h = fc(x, w) {activation_type: 'gelu'}
    y = fc(h, w)
    return y
  })";
  const ExecutorOptions options{.pool = kernels::MakeThreadPool(3)};
  const Session sessions[] = {Must(Session::Create(Must(ParseModel(text)), {options})),
                              Must(Session::Create(Must(ParseModel(text)), {options}))};
  EXPECT_EQ(sessions[0].threads(), 3);
  const Session alone = Open(Must(ParseModel(text)));
  std::vector<std::jthread> callers(4);
  for (int caller = 0; caller < 4; ++caller) {
    callers[caller] = std::jthread([&, caller] {
      for (int rows = 1; rows < 50; ++rows) {
        const NamedTensors feed = {{"x", Tensor::Random(DType::kF32, {rows + caller, 200}, caller)}};
        EXPECT_TRUE(Must(sessions[caller % 2].Run(feed))[0].tensor.SameAs(Must(alone.Run(feed))[0].tensor));
      }
    });
  }
}

TEST(CpuBackend, ReportsAnIndexOutsideItsTable) {
  const Session session = Open(Must(ParseModel("graph(x: f32[3, 2], i: i32[1]) {\ny = gather(x, i)\nreturn y\n}")));
  const auto with = [&](std::string_view i) {
    return Outcome(session.Run({{"x", Literal("f32[3, 2] = 1")}, {"i", Literal(i)}}));
  };
  EXPECT_EQ(with("i32[1] = -3"), "OK");
  EXPECT_THAT(with("i32[1] = -4"), HasSubstr("index -4 is outside a dim of 3"));
  EXPECT_THAT(with("i32[1] = 3"), HasSubstr("index 3 is outside a dim of 3"));
}

}  // namespace
}  // namespace graphfuse
