// The rule language and the detector, on rules of the tests' own.
#include "graphfuse/rewrite/driver.h"
#include "support.h"

namespace graphfuse {
namespace {

constexpr std::string_view kAttentionOp = R"text(
  dialect: "core"
  op {
    type: "attend"
    def {
      inputs: [{name: "q"}, {name: "k"}, {name: "v"}, {name: "mask" optional: true}]
      outputs {name: "out"}
      attrs: [{name: "factor" default: "1.0"}, {name: "heads" default: "0"}]
    }
    decomposition: "qh = transpose(reshape(q, [0, 0, heads, -1])) {perm: [0, 2, 1, 3]} if heads else q"
    decomposition: "kh = transpose(reshape(k, [0, 0, heads, -1])) {perm: [0, 2, 1, 3]} if heads else k"
    decomposition: "vh = transpose(reshape(v, [0, 0, heads, -1])) {perm: [0, 2, 1, 3]} if heads else v"
    decomposition: "scores = matmul(qh, kh) {transpose_y: true} * factor"
    decomposition: "mixed = matmul(softmax(scores + mask if mask else scores), vh)"
    decomposition: "out = reshape(transpose(mixed) {perm: [0, 2, 1, 3]}, [0, 0, -1]) if heads else mixed"
  })text";

Model ModelOf(std::string_view lines) {
  Model model = Must(ParseModel(fmt::format("graph(x: f32[B, 4], z: f32[B, 4], go: bool[]) {{\n{}\n}}", lines)));
  Must(model.registry->Add({"attend.pbtxt", kAttentionOp}));
  return model;
}

// Runs the rules, and returns the near misses.
absl::StatusOr<std::string> Apply(Model& model, std::string_view rules, const Callbacks& callbacks = {}) {
  const std::string file = fmt::format("name: 'mine'\n{}", rules);
  GF_ASSIGN_OR_RETURN(const PassSpec spec, ParsePassFile({"mine.pbtxt", file}));
  GF_ASSIGN_OR_RETURN(Pass pass, MakeRulePass(spec, Stage::kFuse, *model.registry, callbacks));
  GF_ASSIGN_OR_RETURN(const Report report,
                      Optimize(model, {.passes = Strings{"mine"}, .extra_passes = {std::move(pass)}, .explain = true}));
  return Join(report.near_misses, &NearMiss::ToString, "\n");
}

void ExpectRewrite(std::string_view rules, std::string_view lines, std::string_view ops, const Callbacks& calls = {}) {
  Model model = ModelOf(lines);
  const std::string misses = Must(Apply(model, rules, calls));
  EXPECT_EQ(OpsOf(model), ops) << lines << "\n" << misses;
  ExpectSameNumbers(ModelOf(lines), std::move(model));
}

void ExpectRefusal(std::string_view rules, std::string_view lines, const std::string& reason) {
  Model model = ModelOf(lines);
  const std::string before = TextOf(model);
  EXPECT_THAT(Must(Apply(model, rules)), HasSubstr(reason));
  EXPECT_EQ(TextOf(model), before);
}

TEST(Rules, ErrorsAreFoundWhenTheyAreCompiled) {
  for (const auto& [rule, error] : std::initializer_list<std::pair<const char*, const char*>>{
           {"replace: 'y = x'", "needs something to match"},
           {"match: 'y = rellu(x)'", "did you mean 'relu'"},
           {"match: 'y = relu(x, z)'", "takes at most 1 operands"},
           {"match: 'y = matmul(x)'", "needs its operand y"},
           {"match: 'y = relu(x?)'", "is not optional"},
           {"match: 'y = softmax(x) {axes: 1}'", "unknown attribute 'axes'"},
           {"match: 'y = softmax(x) {axis: n + 1}'", "conditions go under `require`"},
           {"match: 'y = load(x)'", "cannot be matched"},
           {"match: ['a = abs(x)', 'y = relu(x)']", "does not feed the last statement"},
           {"match: 'y = relu(x)' require: 'rank(w) == 2'", "unknown name 'w'"},
           {"match: 'y = relu(x)' require: 'relu(x)'", "unknown function or op"},
           {"match: 'y = relu(x)' replace: 't = abs(x)'", "does not assign y"},
           {"match: 'y = relu(x)' replace: 'x = abs(x)'", "x is already bound"},
           {"match: 'y = relu(x)' replace: 'y = abs(x) {fast: true}'", "unknown attribute 'fast'"},
           {"match: 'y = relu(x)' replace: 'y = x' shared: 'x'", "no result of the pattern"},
       }) {
    Model model = ModelOf("return x");
    const std::string outcome = Outcome(Apply(model, fmt::format("rule {{ {} }}", rule)));
    EXPECT_THAT(outcome, HasSubstr("mine.pbtxt:2"));
    EXPECT_THAT(outcome, HasSubstr(error));
  }
}

constexpr std::string_view kSilu = "rule { match: ['s = sigmoid(a)', 'y = a * s'] replace: 'y = silu(a)' }";

TEST(Detector, TriesBothOrdersOfACommutativeOpOnly) {
  ExpectRewrite(kSilu, "s = sigmoid(x)\ny = elementwise_mul(x, s)\nreturn y", "silu=1");
  ExpectRewrite(kSilu, "s = sigmoid(x)\ny = elementwise_mul(s, x)\nreturn y", "silu=1");
  ExpectRefusal("rule { match: 'y = a - neg(b)' replace: 'y = a + b' }",
                "n = neg(x)\ny = elementwise_sub(n, z)\nreturn y", "in place of neg");
}

TEST(Detector, OneValueMayFillTwoRolesButOneNameIsOneValue) {
  ExpectRewrite("rule { match: 'y = neg(a) * neg(b)' replace: 'y = a * b' }",
                "n = neg(x)\ny = elementwise_mul(n, n)\nreturn y", "elementwise_mul=1");
  ExpectRefusal(kSilu, "s = sigmoid(z)\ny = elementwise_mul(x, s)\nreturn y", "two different values");
}

TEST(Detector, NoInteriorValueEscapesUnlessItIsShared) {
  const std::string start = "s = sigmoid(x)\ny = elementwise_mul(x, s)\n";
  ExpectRefusal(kSilu, start + "return y, s", "matched 2 of 2 ops, then refused: s is also an output");
  ExpectRefusal(kSilu, start + "t = abs(s)\nreturn y, t", "s is also read by abs at t");
  ExpectRefusal(kSilu, start + "t = branch(go) do {\nu = abs(s)\nreturn u\n} do {\nreturn x\n}\nreturn y, t",
                "s is also read by abs at u");
  ExpectRewrite("rule { match: ['s = sigmoid(a)', 'y = a * s'] replace: 'y = silu(a)' shared: 's' }",
                start + "return y, s", "sigmoid=1 silu=1");
}

TEST(Detector, MakesNoCycle) {
  // The new n needs b, and here b is computed from the old n.
  const std::string rule =
      "rule { match: ['n = neg(a)', 'y = n + b'] replace: ['y2 = b - a', 'n = y2 - b', 'y = y2'] }";
  ExpectRefusal(rule, "n = neg(x)\nt = abs(n)\ny = elementwise_add(n, t)\nreturn y", "t is not ready");
  ExpectRewrite(rule, "n = neg(x)\nt = abs(n)\ny = elementwise_add(n, z)\nreturn y, t", "abs=1 elementwise_sub=2");
}

TEST(Detector, WorksInsideRegionsButNotAcrossThem) {
  const std::string end = "t = elementwise_mul(x, s)\nreturn t\n} do {\nreturn z\n}\nreturn y";
  ExpectRewrite(kSilu, "y = branch(go) do {\ns = sigmoid(x)\n" + end, "branch=1 silu=1");
  ExpectRefusal(kSilu, "s = sigmoid(x)\ny = branch(go) do {\n" + end, "outside the region");
}

TEST(Detector, GivesTheReasonForEachRefusal) {
  ExpectRefusal(kSilu, "s = sigmoid(x) opaque 'it has LoD'\ny = elementwise_mul(x, s)\nreturn y", "it has LoD");
  ExpectRefusal("rule { match: 'y = exp(log_softmax(a))' replace: 'y = softmax(a)' }",
                "l = log_softmax(x) {axis: 0}\ny = exp(l)\nreturn y", "attribute axis is 0, not -1");
  ExpectRefusal("rule { match: 'y = abs(a)' require: 'shape(a)[0] == 2' replace: 'y = a' }", "y = abs(x)\nreturn y",
                "shape(a)[0] == 2 is not proved: B against 2");
  ExpectRefusal("rule { match: 'y = abs(a)' replace: 'y = reduce_sum(a)' }", "y = abs(x)\nreturn y",
                "the replacement is f32[], not f32[B, 4]");
  ExpectRefusal("rule { match: 'y = a / const c' replace: 'y = a * reciprocal(c)' }",
                "y = elementwise_div(x, 0.0)\nreturn y", "would not be finite");
}

TEST(Detector, ALiteralMatchesOnlyAScalarOfThatValue) {
  const std::string rule = "rule { match: 'y = a * 2' replace: 'y = a + a' }";
  ExpectRewrite(rule, "y = elementwise_mul([2.0], x)\nreturn y", "elementwise_add=1");
  ExpectRefusal(rule, "y = elementwise_mul(x, 2.000001)\nreturn y", "has no operand 2");
  ExpectRefusal(rule, "const c: f32[1, 1, 1] = 2\ny = elementwise_mul(x, c)\nreturn y", "has no operand 2");
}

TEST(Driver, WorksToAFixedPoint) {
  std::string lines = "t0 = abs(x)\n";
  for (int i = 1; i <= 200; ++i) lines += fmt::format("t{} = abs(t{})\n", i, i - 1);
  ExpectRewrite("rule { match: 'y = abs(abs(a))' replace: 'y = abs(a)' }", lines + "return t200", "abs=1");
}

TEST(Driver, StopsRulesThatNeverSettle) {
  Model model = ModelOf("y = elementwise_add(x, z)\nreturn y");
  EXPECT_THAT(Outcome(Apply(model, "rule { match: 'y = a + b' replace: 'y = b + a' }")),
              HasSubstr("mine: the rules never settle"));
}

TEST(Rules, MayCallCpp) {
  const Callbacks callbacks = {
      {"is_input", [](std::span<const Term> a, Builder*) { return Term(a[0].value()->producer() == nullptr); }}};
  ExpectRewrite("rule { match: 'y = neg(a)' require: 'is_input(a)' replace: 'y = a * -1' }",
                "n = neg(x)\ny = neg(n)\nreturn y", "elementwise_mul=1 neg=1", callbacks);
}

// In steps, as big fusions go: the core first, which then takes in the scale and the split into heads.
constexpr std::string_view kAttentionRules = R"text(
  rule {
    match: "y = matmul(softmax(matmul(q, k) {transpose_y: true} + mask), v)"
    replace: "y = attend(q, k, v, mask)"
  }
  rule {
    match: "y = attend(scale(q) {scale: s}, k, v, mask?) {factor: f}"
    replace: "y = attend(q, k, v, mask) {factor: f * s}"
  }
  rule {
    match: "qh = transpose(reshape(q, _)) {perm: [0, 2, 1, 3]}"
    match: "kh = transpose(reshape(k, _)) {perm: [0, 2, 1, 3]}"
    match: "vh = transpose(reshape(v, _)) {perm: [0, 2, 1, 3]}"
    match: "y = reshape(transpose(attend(qh, kh, vh, mask?) {factor: f}) {perm: [0, 2, 1, 3]}, _)"
    let: "b, n, s, h = shape(qh)"
    require: ["shape(q) == [b, s, n * h]", "shape(k) == shape(q)", "shape(v) == shape(q)", "shape(y) == shape(q)",
              "shape(kh) == shape(qh)", "shape(vh) == shape(qh)"]
    replace: "y = attend(q, k, v, mask) {factor: f, heads: n}"
  })text";

Model Attention(int softmax_axis) {
  std::string text = "graph(q: f32[B, S, 6], k: f32[B, S, 6], v: f32[B, S, 6], mask: f32[B, 1, 1, S]) {\n";
  for (const char name : {'q', 'k', 'v'}) {
    text += fmt::format("{0}4 = reshape({0}, [0, 0, 2, 3])\n{0}h = transpose({0}4) {{perm: [0, 2, 1, 3]}}\n", name);
  }
  Model model = Must(ParseModel(text + fmt::format(R"(
    scaled = scale(qh) {{scale: 0.57735}}
    scores = matmul(scaled, kh) {{transpose_y: true}}
    masked = elementwise_add(mask, scores)
    weights = softmax(masked) {{axis: {}}}
    mixed = matmul(weights, vh)
    back = transpose(mixed) {{perm: [0, 2, 1, 3]}}
    y = reshape(back, [0, 0, 6])
    return y
  }})",
                                                   softmax_axis)));
  Must(model.registry->Add({"attend.pbtxt", kAttentionOp}));
  return model;
}

TEST(Rules, CanFuseAttention) {
  Model model = Attention(-1);
  const std::string misses = Must(Apply(model, kAttentionRules));
  EXPECT_EQ(OpsOf(model), "attend=1") << misses;
  ExpectSameNumbers(Attention(-1), std::move(model));

  Model over_heads = Attention(1);
  EXPECT_THAT(Must(Apply(over_heads, kAttentionRules)), HasSubstr("attribute axis is 1"));
  EXPECT_EQ(OpsOf(over_heads), OpsOf(Attention(1)));
}

}  // namespace
}  // namespace graphfuse
