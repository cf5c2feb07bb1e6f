#include <cmath>
#include <limits>

#include "graphfuse/ir/scope.h"
#include "graphfuse/ir/text.h"
#include "graphfuse/ir/verifier.h"
#include "support.h"

namespace graphfuse {
namespace {

TEST(Dim, PolynomialsHaveOneForm) {
  const Dim b = Dim::Symbol("B"), s = Dim::Symbol("S");
  EXPECT_TRUE((b + 1) * (s + 2) == s * b + b * 2 + s + 2);
  EXPECT_TRUE((b + s - s - b).Is(0));
  EXPECT_TRUE(FloorDiv(b * s * 12, s * 4) == b * 3);
  EXPECT_TRUE(FloorDiv(Dim(-7), 2).Is(-4));
}

TEST(Dim, ClaimsHaveThreeAnswers) {
  const Dim b = Dim::Symbol("B"), s = Dim::Symbol("S");
  EXPECT_EQ(Equal(b, b), Truth::kYes);
  EXPECT_EQ(Equal(b, b + 1), Truth::kNo);
  EXPECT_EQ(Equal(b, s), Truth::kUnknown);
  EXPECT_EQ(Equal(Dim::Unknown(), Dim::Unknown()), Truth::kUnknown);
  EXPECT_EQ(LessEqual(b, b + s), Truth::kYes);
  EXPECT_EQ(LessEqual(1, b), Truth::kUnknown);
}

TEST(Dim, OverflowAndZeroDivisorsGiveUnknown) {
  const Dim most = std::numeric_limits<int64_t>::max();
  EXPECT_TRUE((most + 1).is_unknown());
  EXPECT_TRUE((most * 2).is_unknown());
  EXPECT_TRUE(FloorDiv(Dim(4), 0).is_unknown());
}

TEST(Dim, Broadcasts) {
  const Dim b = Dim::Symbol("B");
  EXPECT_TRUE(Broadcast(Dim(1), b) == b);
  EXPECT_TRUE(Broadcast(b, 4)->Is(4));
  EXPECT_FALSE(Broadcast(b, Dim::Symbol("S")) == b);  // B may be 1.
  EXPECT_FALSE(Broadcast(Dim(3), 4).has_value());
}

TEST(Float16, RoundsToNearestEven) {
  EXPECT_EQ(Float16(1 + 0x1p-11f).bits, 0x3c00);
  EXPECT_EQ(Float16(1 + 0x3p-11f).bits, 0x3c02);
  EXPECT_EQ(Float16(65519.f).bits, 0x7bff);
  EXPECT_EQ(Float16(65520.f).bits, 0x7c00);
  EXPECT_EQ(Float16(0x1p-25f).bits, 0);
  EXPECT_EQ(Float16(0x3p-25f).bits, 2);
  EXPECT_EQ(Float16(-0.f).bits, 0x8000);
  EXPECT_EQ(BFloat16(1 + 0x1p-8f).bits, 0x3f80);
  EXPECT_EQ(BFloat16(1 + 0x3p-8f).bits, 0x3f82);
  EXPECT_TRUE(std::isnan(float{BFloat16(std::bit_cast<float>(0x7f800001))}));
}

TEST(Float16, EveryValueSurvivesFloat) {
  for (int bits = 0; bits < 1 << 16; ++bits) {
    const auto wide = static_cast<float>(std::bit_cast<Float16>(static_cast<uint16_t>(bits)));
    ASSERT_EQ(std::isnan(wide), (bits & 0x7fff) > 0x7c00) << bits;
    ASSERT_TRUE(std::isnan(wide) || Float16(wide).bits == bits) << bits;
  }
}

TEST(Tensor, ConvertsAsACastDoes) {
  ExpectTensor(Literal("f32[3] = [-1.7, 0.5, 2.9]").To(DType::kI32), "i32[3] = [-1, 0, 2]");
  ExpectTensor(Literal("f32[3] = [-1, 0, 0.25]").To(DType::kBool), "bool[3] = [1, 0, 1]");
  ExpectTensor(Literal("i64[1] = [257]").To(DType::kU8), "u8[1] = [1]");
}

TEST(Tensor, ComparesBits) {
  EXPECT_FALSE(Tensor::Scalar(0.0).SameAs(Tensor::Scalar(-0.0)));
  EXPECT_FALSE(Tensor::Scalar(1.0).SameAs(Tensor::Vector<double>({1})));
  EXPECT_TRUE(Tensor::Scalar(std::nan("")).SameAs(Tensor::Scalar(std::nan(""))));
  EXPECT_FALSE(Tensor::Scalar(std::nan("")).AllFinite());
  EXPECT_TRUE(Literal("f32[2, 2] = 3").IsSplat());
  EXPECT_FALSE(Literal("f32[2] = [3, 4]").IsSplat());
}

TEST(Tensor, ReadsUnalignedBytesWithinItsStorage) {
  const Tensor bytes = Literal("u8[9] = [9, 1, 0, 0, 0, 0, 1, 0, 0]");
  ExpectTensor(Must(Tensor::Within(bytes.storage(), 1, DType::kI32, {2})), "i32[2] = [1, 256]");
  EXPECT_FALSE(Tensor::Within(bytes.storage(), 1, DType::kI32, {1000}).ok());
}

TEST(Tensor, RefusesImpossibleSizes) {
  EXPECT_EQ(Must(ByteSize(DType::kF16, Ints{3, 5})), 30u);
  EXPECT_FALSE(ByteSize(DType::kF32, Ints{-1}).ok());
  EXPECT_FALSE(ByteSize(DType::kF32, Ints{1LL << 32, 1LL << 32}).ok());
  EXPECT_FALSE(ByteSize(DType::kUnknown, Ints{1}).ok());
}

TEST(Expr, EvaluatesAndPrints) {
  for (const auto& [text, value] : std::initializer_list<std::pair<const char*, Attribute>>{
           {"1 + 2 * 3", int64_t{7}},
           {"10 - (4 - 3)", int64_t{9}},
           {"-7 // 2", int64_t{-4}},
           {"-7 % 3", int64_t{2}},
           {"1 / 4", 0.25},
           {"[1, 2, 3][-2:] + [0] * 2", Ints{2, 3, 0, 0}},
           {"'a' if 2 in [1, 2] else 'b'", "a"},
           {"not 1 < 2 or 2 >= 3", false},
           {"false and [][0]", false},
           {"product(pick([2, 3, 5], [0, -1]))", int64_t{10}},
       }) {
    EXPECT_EQ(ToString(Must(ParseAttribute(text))), ToString(value)) << text;
    EXPECT_EQ(ToString(Must(ParseAttribute(Must(ParseExpr(text)).ToString()))), ToString(value)) << text;
  }
}

TEST(Expr, AnUnknownGuardHoldsNeitherWay) {
  Scope scope;
  scope.Bind("n", Dim::Symbol("B"));
  EXPECT_FALSE(scope.Holds(Must(ParseExpr("n == 2"))));
  EXPECT_FALSE(scope.Holds(Must(ParseExpr("not n == 2"))));
  EXPECT_TRUE(scope.Holds(Must(ParseExpr("n == 2 or n >= 0"))));
  EXPECT_EQ(scope.ExplainFailure(Must(ParseExpr("n == 2"))), "n == 2 is not proved: B against 2");
}

TEST(Expr, ReportsErrors) {
  EXPECT_THAT(Outcome(ParseAttribute("1 +")), HasSubstr("expected"));
  EXPECT_THAT(Outcome(ParseAttribute("n")), HasSubstr("n is not bound"));
  EXPECT_THAT(Outcome(ParseAttribute("[1][1]")), HasSubstr("does not apply"));
  EXPECT_THAT(Outcome(ParseExpr(std::string(100000, '('))), HasSubstr("deep"));
}

TEST(TextForm, PrintsWhatItParsed) {
  const std::string text = R"(graph(x: f32[B, 2*S], `odd name/0`: bool[]) {
  const w: f32[2] = [0.5, -1.0]
  const absent: f16[100, 100]
  var count: i64[1] = [3]
  a: f32, b: f32 = paddle.mine(x, none, w, absent) {names: ['it\'s'], rate: 0.25} opaque 'unknown'
  n: i64[1] = load(count)
  y: f32 = branch(`odd name/0`) do {
    store(count, n)
    return a
  } do {
    return b
  }
  return y as out, x
}
)";
  EXPECT_EQ(PrintGraph(*Must(ParseGraph(text))), text);
}

TEST(TextForm, KeepsEveryBitOfAConstant) {
  const Model model = Must(ParseModel(
      "graph {\nconst a: f32[99] = random()\nconst b: f64[99] = random(0, 1e-200)\nconst c: f16[9] = random()\n"
      "const d: i64[1] = [9007199254740993]\nconst e: f32[4] = [-0.0, inf, -inf, 1e-45]\nreturn a, b, c, d, e\n}"));
  const Model again = Must(ParseModel(TextOf(model)));
  for (size_t i = 0; i < 5; ++i) {
    EXPECT_TRUE(model.graph->outputs()[i]->data()->SameAs(*again.graph->outputs()[i]->data())) << i;
  }
}

TEST(TextForm, ErrorsNameThePlaceAndTheCause) {
  for (const auto& [line, error] : std::initializer_list<std::pair<const char*, const char*>>{
           {"y = relu(z)", "2:5: z is not defined"},
           {"y = relu(y)", "2:5: y is not defined"},
           {"x = relu(x)", "x is defined twice"},
           {"const c: f33[1] = 0", "2:10: expected an element type"},
           {"const c: f32[3] = [1, 2]", "2 elements do not fill f32[3]"},
           {"const c: f32[N] = 0", "static shape"},
           {"const c: f32[-2] = 0", "is not a size"},
           {"y = cast(x) {to: 'f16}", "the quote is not closed"},
           {"y = 1", "expected an op"},
           {"y = rellu(x)", "rellu"},
           {"y = relu(x) {alpha: 1}", "attribute alpha is not understood"},
           {"y = matmul(x)", "input y is missing"},
           {"when(x) do {\nt = relu(x)\n}\ny = relu(t)", "5:5: t is not defined"},
       }) {
    EXPECT_THAT(Outcome(ParseModel(fmt::format("graph(x: f32[2]) {{\n{}\nreturn x\n}}", line))), HasSubstr(error));
  }
}

class Rewriting : public testing::Test {
 protected:
  std::unique_ptr<Graph> graph_ = Must(ParseGraph("graph(x: f32[2]) {\na = relu(x)\ny = mul(a, a)\nreturn y\n}"));
  Rewriter rewriter_{*graph_};
  Value& x_ = *graph_->inputs()[0];
  Node& relu_ = *graph_->body().first();
  Node& mul_ = *relu_.next();
};

TEST_F(Rewriting, KeepsUseListsAndOutputNames) {
  rewriter_.ReplaceUses(*relu_.result(), x_);
  EXPECT_EQ(x_.uses().size(), 3u);
  rewriter_.Erase(relu_);
  EXPECT_EQ(x_.uses().size(), 2u);
  EXPECT_TRUE(relu_.is_erased());
  rewriter_.ReplaceUses(*mul_.result(), x_);
  EXPECT_THAT(PrintGraph(*graph_), HasSubstr("return x as y"));
  EXPECT_EQ(Outcome(VerifyStructure(*graph_)), "OK");
}

TEST_F(Rewriting, KeepsOrderThroughManyInsertionsAtOnePlace) {
  Node* place = &mul_;
  for (int i = 0; i < 1000; ++i) place = rewriter_.Insert(*place, {.op = "abs", .operands = {&x_}});
  for (const Node& node : graph_->body()) ASSERT_TRUE(node.IsBefore(*node.next()));
  EXPECT_EQ(graph_->NodesOf("abs").size(), 1000u);
}

TEST_F(Rewriting, VerifierFindsAUseBeforeItsDefinition) {
  rewriter_.MoveBefore(mul_, relu_);
  EXPECT_EQ(Outcome(VerifyStructure(*graph_)), "mul at y: a is used before it is defined");
}

TEST_F(Rewriting, VerifierFindsAValueOutsideItsRegion) {
  Region* region = rewriter_.AddRegion();
  const Node* owner = rewriter_.Insert(mul_, {.op = "when", .operands = {&x_}, .result_count = 0, .regions = {region}});
  const Node* inner = rewriter_.Append(*region, {.op = "abs", .operands = {relu_.result()}});
  EXPECT_EQ(Captures(*owner), std::vector{relu_.result()});
  EXPECT_EQ(Outcome(VerifyStructure(*graph_)), "OK");
  rewriter_.SetOperand(mul_, 0, inner->result());
  EXPECT_FALSE(VerifyStructure(*graph_).ok());
}

}  // namespace
}  // namespace graphfuse
