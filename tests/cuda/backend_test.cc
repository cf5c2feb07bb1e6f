// Graphs on the card, against the plain evaluator.
#include "graphfuse/api/verify.h"
#include "harness.h"

namespace graphfuse {
namespace {

absl::StatusOr<Session> OnCuda(std::string_view text, Precision precision = Precision::kF32) {
  return Session::Create(Must(ParseModel(text)), {{.device = Device::kCuda, .precision = precision}, std::nullopt});
}

struct Sample {
  const char *name, *text;
};

constexpr Sample kSamples[] = {
    {"Encoder", R"(graph(ids: i64[B, S], seen: i64[B, S]) {
      const words: f32[50, 64] = random(0, 1)
      const position: f32[64] = random(0, 1)
      const g: f32[64] = random(1, 0.1)
      const qkv: f32[64, 192] = random(0, 0.1)
      const up: f32[128, 64] = random(0, 0.1)
      const b: f32[128] = random(0, 0.1)
      const down: f32[128, 64] = random(0, 0.1)
      x, x_sum = fused_embedding_eltwise_layernorm(words, ids, none, none, none, none, position, g, g)
      shown = cast(seen) {to: 'f32'}
      hidden = elementwise_sub(1.0, shown)
      low = elementwise_mul(hidden, -3.4e38)
      mask = unsqueeze(low, [1, 2])
      packed = fc(x, qkv) {in_num_col_dims: 2}
      mixed = multihead_attention(packed, none, none, mask) {heads: 2, kv_heads: 2, scale: 0.2}
      wide = fc(mixed, up, b) {in_num_col_dims: 2, transpose_w: true, activation_type: 'gelu'}
      y, sum = fused_fc_elementwise_layernorm(wide, down, g, x, g, g) {x_num_col_dims: 2}
      return y, sum
    })"},
    {"Decoder",
     R"(graph(x: f32[B, S, 48], q: f32[B, 4, S, 16], k: f32[B, 2, S, 16], angle: f32[S, 16], seen: bool[B, 1, S, S]) {
      const g: f32[48] = random(1, 0.1)
      const w: f32[48, 96] = random(0, 0.1)
      c = cos(angle)
      s = sin(angle)
      turned = rotary_embedding(q, c, s)
      paired = rotary_embedding(k, c, s) {interleaved: true}
      mixed = sdpa(turned, paired, k, seen) {group: 2, causal: true, scale: 0.25, masked_row: 'zeros'}
      normal = rms_norm(x, g)
      both = fc(normal, w) {in_num_col_dims: 2}
      gated = gated_activation(both) {activation_type: 'silu'}
      y, sum = skip_rms_norm(gated, x, g)
      z, z_sum = skip_layer_norm(g, sum, g, g)
      crossed = multihead_attention(x, y, z) {heads: 3, kv_heads: 3, scale: 0.1}
      return mixed, y, sum, z, crossed
    })"},
    {"Broadcasts", R"(graph(x: f32[3, 5, 8], row: f32[8], column: f32[3, 1, 1], more: f32[2, 1, 1, 8], one: f32[]) {
      const w: f32[8, 8] = random(0, 0.3)
      a, a_sum = fused_fc_elementwise_layernorm(x, w, none, row) {x_num_col_dims: 2}
      b, b_sum = fused_fc_elementwise_layernorm(x, w, none, column) {x_num_col_dims: 2, activation_type: 'relu'}
      c, c_sum = fused_fc_elementwise_layernorm(x, w, none, more) {x_num_col_dims: 2}
      d = fc(x, w, row, one) {in_num_col_dims: 2}
      e = fc(x, w, none, one) {in_num_col_dims: 2}
      f = layer_norm(x) {begin_norm_axis: 1}
      return a, b, c, d, e, f
    })"},
    {"Products", R"(graph(a: f32[2, 1, 5, 7], b: f32[3, 7, 4], v: f32[7], image: f32[2, 3, 9, 8]) {
      const w: f32[7, 6] = random(0, 0.3)
      const filter: f32[4, 3, 3, 2] = random(0, 0.3)
      const bias: f32[4] = random(0, 1)
      crossed = matmul(a, b) {alpha: 0.5}
      squared = matmul(b, b) {transpose_x: true}
      scores = matmul(a, a) {transpose_y: true}
      by_vector = matmul(v, b)
      by_weights = matmul(a, w)
      patches = conv(image, filter, bias) {strides: [3, 2]}
      padded = conv(image, filter) {pads: [1, 0, 2, 1], dilations: [2, 1]}
      return crossed, squared, scores, by_vector, by_weights, patches, padded
    })"},
    {"Moves", R"(graph(x: f32[3, 4, 5], at: i64[3, 2], pick: i32[3, 4, 2]) {
      const table: f32[6, 5] = random(0, 1)
      turned = transpose(x) {perm: [2, 0, 1]}
      backward = slice(x, [3], [0], [1], [-2])
      left, none_at_all, right = split(x, [1, 0, 3]) {axis: 1}
      joined = concat(right, none_at_all, left) {axis: 1}
      stacked = stack(x, joined) {axis: 2}
      wide = expand(left, [2, 3, 4, 5])
      tiled = tile(at, [2, 3])
      rows = gather(x, at) {axis: 1}
      words = embedding(table, at) {padding: 1}
      cells = gather_elements(x, pick) {axis: 2}
      spots = gather_nd(x, at)
      own = gather_nd(x, pick) {batch_dims: 1}
      same = reshape(x, [-1])
      return turned, backward, none_at_all, stacked, wide, tiled, rows, words, cells, spots, own, same, table
    })"},
    {"AlongAxes", R"(graph(x: f32[3, 70, 5], n: i64[4, 45]) {
      sum = reduce_sum(x, [1])
      mean = reduce_mean(x, [1, 2]) {keep_dim: true}
      most = reduce_max(x)
      least = reduce_min(n, [-1])
      counted = cumsum(n, 1)
      running = cumsum(x, 1)
      across = softmax(x) {axis: 1}
      last = softmax(x)
      return sum, mean, most, least, counted, running, across, last
    })"},
};

void ExpectAgreement(const std::string& text, Precision precision, double tolerance) {
  const Session reference = Open(Must(ParseModel(text)), false);
  // This much checks the sample itself, card or not.
  Must(reference.Run(Must(GenerateFeed(*reference.model().graph, 0))));
  const absl::StatusOr<Session> session = OnCuda(text, precision);
  if (absl::IsUnimplemented(session.status())) GTEST_SKIP() << session.status().message();
  Must(session.status());
  const Verification verification = Must(Verify(reference, *session, {.trials = 5, .tolerance = tolerance}));
  for (const Comparison& each : verification.comparisons)
    EXPECT_EQ(each.fault, "") << text << each.output << " " << each.feed;
}

using GraphOnCard = testing::TestWithParam<Sample>;
INSTANTIATE_TEST_SUITE_P(, GraphOnCard, testing::ValuesIn(kSamples), [](const auto& info) { return info.param.name; });

TEST_P(GraphOnCard, InF32) { ExpectAgreement(GetParam().text, Precision::kF32, 2e-5); }
TEST_P(GraphOnCard, InTf32) { ExpectAgreement(GetParam().text, Precision::kTf32, 1e-2); }
TEST_P(GraphOnCard, InF16) { ExpectAgreement(GetParam().text, Precision::kF16, 1e-2); }
TEST_P(GraphOnCard, InBF16) { ExpectAgreement(GetParam().text, Precision::kBF16, 8e-2); }

TEST(ElementwiseOnCard, EveryOp) {
  std::string body, results;
  int count = 0;
  const auto add = [&](std::initializer_list<const char*> ops, const char* operands) {
    for (const char* op : ops) {
      body += fmt::format("r{} = {}{}\n", count, op, operands);
      results += fmt::format(", r{}", count++);
    }
  };
  add({"abs", "neg", "sign", "relu", "floor", "ceil", "round", "sqrt", "reciprocal", "exp", "log", "erf", "tanh",
       "sigmoid", "sin", "cos", "gelu", "silu", "hard_swish"},
      "(x)");
  add({"abs", "neg", "sign", "relu"}, "(signed)");
  add({"is_nan"}, "(r7)");
  for (const char* operands : {"(x, y)", "(signed, n)"}) {
    add({"elementwise_add", "elementwise_sub", "elementwise_mul", "elementwise_max", "elementwise_min", "equal",
         "not_equal", "less_than", "less_equal", "greater_than", "greater_equal"},
        operands);
  }
  add({"elementwise_div", "elementwise_pow"}, "(x, y)");
  add({"logical_and", "logical_or", "logical_xor"}, "(p, q)");
  add({"logical_not"}, "(p)");
  add({"where"}, "(q, x, y)");
  add({"where"}, "(p, signed, 9007199254740993)");
  for (const char* to : {"(x) {to: 'i32'}", "(x) {to: 'bool'}", "(x) {to: 'f16'}", "(signed) {to: 'f32'}"})
    add({"cast"}, to);
  ExpectAgreement(fmt::format("graph(x: f32[B, 7], y: f32[7], m: i64[B, 7], n: i64[7], p: bool[B, 1], q: bool[7]) {{\n"
                              "signed = elementwise_sub(m, n)\n{}return signed{}\n}}",
                              body, results),
                  Precision::kF32, 1e-5);
}

using SessionOnCard = kernels::cuda::OnCard;

TEST_F(SessionOnCard, DeclinesAnOpWithNoKernelByName) {
  const Session pool = Must(OnCuda("graph(x: f32[1, 1, 2]) {\ny = max_pool(x) {window: [2]}\nreturn y\n}"));
  const absl::Status status = pool.Run({{"x", Literal("f32[1, 1, 2] = 1")}}).status();
  EXPECT_TRUE(absl::IsUnimplemented(status));
  EXPECT_THAT(Outcome(status), HasSubstr("no CUDA kernel for this max_pool"));
  const Session wide = Must(OnCuda("graph(x: f64[]) {\ny = exp(x)\nreturn y\n}"));
  EXPECT_THAT(Outcome(wide.Run({{"x", Literal("f64[] = 1")}})), HasSubstr("no CUDA kernel for exp on f64"));
}

TEST_F(SessionOnCard, NamesTheOpWhoseIndexStraysAndGoesOn) {
  const Session session = Must(OnCuda("graph(x: i64[1]) {\ny = gather([5.0, 6.0], x)\nreturn y\n}"));
  EXPECT_THAT(Outcome(session.Run({{"x", Literal("i64[1] = 2")}})),
              testing::ContainsRegex("gather.*outside its table"));
  ExpectTensor(Must(session.Run({{"x", Literal("i64[1] = -1")}}))[0].tensor, "f32[1] = 6");
}

TEST_F(SessionOnCard, KeptResultsSurviveLaterRunsAndALargerArena) {
  const Session session = Must(OnCuda("graph(x: f32[N]) {\ny = neg(x)\nreturn y\n}"));
  std::vector<std::pair<std::string, Tensor>> kept;
  for (int run = 0; run < 24; ++run) {
    const int size = run % 2 == 0 ? 3 : 1000 * run;
    const Tensor x = Literal(fmt::format("f32[{}] = {}", size, run));
    kept.emplace_back(fmt::format("f32[{}] = -{}", size, run), Must(session.Run({{"x", x}}))[0].tensor);
  }
  for (const auto& [literal, tensor] : kept) ExpectTensor(tensor, literal);
  EXPECT_GT(*session.device_milliseconds(), 0);
}

}  // namespace
}  // namespace graphfuse
