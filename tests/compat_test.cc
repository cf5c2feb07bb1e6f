#include "graphfuse/ir/text.h"
#include "support.h"

namespace graphfuse {
namespace {

using Slots = decltype(OpView::inputs);

class Compat : public testing::Test {
 protected:
  Compat() { Must(registry_.AddBuiltIn("core")); }

  Value* Named(std::string_view name) const { return *std::ranges::find(graph_->outputs(), name, &Value::name); }
  static std::string Judge(const OpCompat& compat, Slots inputs, const Attributes& attributes = {},
                           Doubt doubt = Doubt::kRefuses) {
    return Outcome(compat.Judge({.inputs = std::move(inputs), .attributes = &attributes}, doubt));
  }

  OpRegistry registry_;
  std::unique_ptr<Graph> graph_ = Must(ParseGraph(
      "graph(x: f32[B, 4], ids: i64[B], unranked: f32) {\nconst w: f32[4, 4] = 1\nreturn x, ids, unranked, w\n}"));
  Value *x_ = Named("x"), *ids_ = Named("ids"), *unranked_ = Named("unranked"), *w_ = Named("w");
};

TEST_F(Compat, JudgesSlots) {
  OpCompat op("op");
  op.AddInput("x").IsDTypeIn({DType::kF32}).End().AddInput("w").IsOptional().IsConstant().End();
  op.AddInput("more").IsOptional().IsVariadic().End().AddInput("scale").IsAbsent();
  EXPECT_EQ(Judge(op, {{"x", {x_}}}), "OK");
  EXPECT_EQ(Judge(op, {{"x", {x_}}, {"w", {w_}}, {"more", {x_, ids_}}, {"unlisted", {}}}), "OK");
  EXPECT_EQ(Judge(op, {}), "input x is missing");
  EXPECT_EQ(Judge(op, {{"x", {x_, x_}}}), "input x takes one value");
  EXPECT_EQ(Judge(op, {{"x", {ids_}}}), "input x is i64, not one of f32");
  EXPECT_EQ(Judge(op, {{"x", {x_}}, {"w", {x_}}}), "input w is not a constant");
  EXPECT_EQ(Judge(op, {{"x", {x_}}, {"scale", {x_}}}), "input scale must be absent");
  EXPECT_EQ(Judge(op, {{"x", {x_}}, {"unlisted", {x_}}}), "input unlisted must be absent");
}

TEST_F(Compat, DoubtRefusesUnlessToldOtherwise) {
  OpCompat op("op");
  op.AddInput("x").HasRank(2, 3).End().Require(Must(ParseExpr("shape(x)[0] == 4")));
  EXPECT_EQ(Judge(op, {{"x", {w_}}}), "OK");
  EXPECT_EQ(Judge(op, {{"x", {ids_}}}, {}, Doubt::kPasses), "input x is i64[B], below rank 2");
  EXPECT_EQ(Judge(op, {{"x", {unranked_}}}), "input x has an unknown rank");
  EXPECT_EQ(Judge(op, {{"x", {x_}}}), "shape(x)[0] == 4 is not proved: B against 4");
  EXPECT_EQ(Judge(op, {{"x", {unranked_}}}, {}, Doubt::kPasses), "OK");
  EXPECT_EQ(Judge(op, {{"x", {x_}}}, {}, Doubt::kPasses), "OK");
}

TEST_F(Compat, JudgesAttributes) {
  OpCompat op("op");
  op.AddAttr("rate").IsType(AttrKind::kFloat).HasDefault(0.5).IsNumGE(0).IsNumLE(1);
  op.AddAttr("strides").IsType(AttrKind::kInts).IsOptional().IsNumGE(1);
  op.AddAttr("act").IsType(AttrKind::kString).HasDefault("").IsIn({"", "relu"});
  op.AddAttr("padded").IsType(AttrKind::kBool).HasDefault(false).IsLeftDefault();
  EXPECT_EQ(Judge(op, {}), "OK");
  EXPECT_EQ(Judge(op, {}, {{"rate", int64_t{1}}, {"act", "relu"}, {"padded", int64_t{0}}}), "OK");
  EXPECT_EQ(Judge(op, {}, {{"rate", "half"}}), "attribute rate is 'half', not a number");
  EXPECT_EQ(Judge(op, {}, {{"rate", 1.5}}), "attribute rate is 1.5, outside [0, 1]");
  EXPECT_THAT(Judge(op, {}, {{"strides", Ints{1, 0}}}), HasSubstr("strides is [1, 0], outside"));
  EXPECT_EQ(Judge(op, {}, {{"act", "gelu"}}), "attribute act is 'gelu', not one of '', 'relu'");
  EXPECT_EQ(Judge(op, {}, {{"padded", true}}), "attribute padded is true, not false");
  EXPECT_EQ(Judge(op, {}, {{"other", true}}), "attribute other is not understood");
  op.AddAttr("axis");
  EXPECT_EQ(Judge(op, {}), "attribute axis is missing");
}

TEST_F(Compat, JudgesVersionsAndUsedOutputs) {
  OpCompat op("op");
  op.HasVersion(1, 2).AddOutput("mask").IsAbsent();
  const Attributes none;
  EXPECT_THAT(Outcome(op.Judge({.attributes = &none, .version = 0})), HasSubstr("version 0"));
  EXPECT_EQ(Outcome(op.Judge({.attributes = &none, .version = 2})), "OK");
  EXPECT_THAT(Outcome(op.Judge({.attributes = &none, .version = 3})), HasSubstr("version 3"));
  EXPECT_EQ(Outcome(op.Judge({.outputs = {{"mask", {x_}}}, .attributes = &none, .version = 1})),
            "output mask must be unused");
}

TEST_F(Compat, JudgesAnOpByADefinitionInPaddlesOwnStyle) {
  Must(registry_.Add({"blend.pbtxt", R"(
    type: "blend"
    def {
      inputs { name: "X" }
      outputs { name: "Out" }
      attrs { name: "ratio" type: FLOAT }
    }
    extra {
      inputs { name: "Residual" }
      attrs { name: "use_fast_path" type: BOOLEAN }
    })"}));
  const OpDef* def = registry_.Find("paddle.blend");
  ASSERT_NE(def, nullptr);
  EXPECT_EQ(Judge(def->compat, {{"X", {x_}}}, {{"ratio", 0.5}}), "OK");
  EXPECT_EQ(Judge(def->compat, {{"X", {x_}}}, {{"ratio", "half"}}), "attribute ratio is 'half', not a number");
  EXPECT_THAT(Judge(def->compat, {{"X", {x_}}, {"Residual", {x_}}}, {{"ratio", 0.5}}), HasSubstr("must be absent"));
  EXPECT_THAT(Judge(def->compat, {{"X", {x_}}}, {{"ratio", 0.5}, {"use_fast_path", true}}), HasSubstr("use_fast_path"));
}

TEST_F(Compat, WhatARuleDoesNotMentionMustBeAbsentOrDefault) {
  OpCompat limits("fc");
  limits.AddInput("w").IsConstant().End().AddAttr("in_num_col_dims").IsNumGE(1);
  const OpCompat& fc = registry_.Find("fc")->compat;
  const OpCompat closed = Must(Complete(limits, fc, Unmentioned::kAbsentOrDefault));
  const Slots plain = {{"x", {x_}}, {"w", {w_}}}, biased = {{"x", {x_}}, {"w", {w_}}, {"bias", {w_}}};
  EXPECT_EQ(Judge(closed, plain, {{"in_num_col_dims", int64_t{2}}, {"padding_weights", false}}), "OK");
  EXPECT_EQ(Judge(closed, plain, {{"padding_weights", true}}), "attribute padding_weights is true, not false");
  EXPECT_EQ(Judge(closed, biased), "input bias must be absent");
  EXPECT_EQ(Judge(Must(Complete(limits, fc, Unmentioned::kFree)), biased, {{"padding_weights", true}}), "OK");
}

TEST_F(Compat, LimitsAreCheckedAgainstTheDefinition) {
  const auto complete = [&](const OpCompat& limits) {
    return Outcome(Complete(limits, registry_.Find("fc")->compat, Unmentioned::kFree));
  };
  EXPECT_EQ(complete(OpCompat().AddInput("biass").End()), "unknown input 'biass' (did you mean 'bias'?)");
  EXPECT_THAT(complete(OpCompat().AddAttr("transpose_w").IsType(AttrKind::kString).End()), HasSubstr("is a bool"));
  EXPECT_THAT(complete(OpCompat().AddAttr("activation_type").IsIn({"mish"}).End()), HasSubstr("not one of"));
  EXPECT_THAT(complete(OpCompat().Require(Must(ParseExpr("rank(input) == 2")))), HasSubstr("unknown name 'input'"));
}

TEST_F(Compat, ATargetJudgesByItsLimits) {
  const Model model = Must(ParseModel(R"(graph(x: f32[2, 4], w: f32[4, 4]) {
    a = fc(x, w)
    b = fc(a, w) {activation_type: 'relu'}
    y = relu(b)
    return y
  })"));
  const Target mine = Must(Target::Parse(
      {"mine.pbtxt", R"(name: "mine" op { type: "fc" def { attrs {name: "activation_type" one_of: ""} } })"},
      registry_));
  const AnyFormat format(registry_);
  const Node& first = *model.graph->body().first();
  EXPECT_EQ(Outcome(mine.Judge(first, format)), "OK");
  EXPECT_EQ(Outcome(mine.Judge(*first.next(), format)), "attribute activation_type is 'relu', not ''");
  EXPECT_EQ(Outcome(mine.Judge(*first.next()->next(), format)), "OK");
  EXPECT_EQ(Outcome(Must(Target::BuiltIn("portable", registry_)).Judge(first, format)), "it is no standard op");
}

TEST_F(Compat, ErrorsInFilesNameTheFileAndTheLine) {
  const auto add = [&](std::string_view text) { return Outcome(registry_.Add({"my.pbtxt", text})); };
  EXPECT_THAT(add("\nop { typo: 1 }"), HasSubstr("my.pbtxt:2"));
  EXPECT_THAT(add("\n\nop { type: 'a' core: 'rellu' }"), HasSubstr("my.pbtxt:3: op a: unknown core op 'rellu'"));
  EXPECT_THAT(add("format_version: 2"), HasSubstr("needs a later graphfuse"));
  EXPECT_THAT(add("dialect: 'core' op { type: 'relu' }"), HasSubstr("already defined"));
  EXPECT_THAT(add("dialect: 'core' op { type: 'a' def { inputs {name: 'x'} outputs {name: 'out'} } "
                  "decomposition: 't = relu(x)' }"),
              HasSubstr("does not assign out"));
  EXPECT_THAT(Outcome(Target::Parse({"t.pbtxt", "name: 't'\nop { type: 'fcc' }"}, registry_)), HasSubstr("t.pbtxt:2"));
}

}  // namespace
}  // namespace graphfuse
