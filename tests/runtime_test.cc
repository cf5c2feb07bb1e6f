#include "support.h"

namespace graphfuse {
namespace {

Session OpenText(std::string_view text) { return Open(Must(ParseModel(text))); }

// The first output, for a model whose one input is x.
Tensor RunOn(const Session& session, std::string_view x) { return Must(session.Run({{"x", Literal(x)}}))[0].tensor; }

TEST(Executor, RunsOnlyTheChosenBranch) {
  const Session session = OpenText(R"(graph(x: i64[]) {
    zero = equal(x, 0)
    y = branch(zero) do {
      return x
    } do {
      q = elementwise_div(12, x)
      return q
    }
    return y
  })");
  ExpectTensor(RunOn(session, "i64[] = 0"), "i64[] = 0");
  ExpectTensor(RunOn(session, "i64[] = 4"), "i64[] = 3");
}

TEST(Executor, CarriesAGrowingStateThroughALoop) {
  const Session session = OpenText(R"(graph(x: i64[]) {
    last, rows = loop(x, none, [1.0]) do (turn: i64[], going: bool[], state: f32[1]) {
      grown = concat(state, [2.0])
      square = elementwise_mul(turn, turn)
      return going, grown, square
    }
    return last, rows
  })");
  const NamedTensors outputs = Must(session.Run({{"x", Literal("i64[] = 3")}}));
  ExpectTensor(outputs[0].tensor, "f32[4] = [1, 2, 2, 2]");
  ExpectTensor(outputs[1].tensor, "i64[3] = [0, 1, 4]");
  ExpectTensor(RunOn(session, "i64[] = 0"), "f32[1] = 1");
}

TEST(Executor, ComputesWhatALoopDoesNotChangeOnceForEachEntry) {
  const auto profile = std::make_shared<Profile>();
  const Session session = Must(Session::Create(Must(ParseModel(R"(graph(x: i64[]) {
    total = loop(x, none, 0.0) do (i: i64[], outer_going: bool[], outer: f32[]) {
      sum = loop(x, none, outer) do (j: i64[], going: bool[], inner: f32[]) {
        step = cast(i) {to: 'f32'}
        next = elementwise_add(inner, step)
        return going, next
      }
      return outer_going, sum
    }
    return total
  })")),
                                               {{.profile = profile}, std::nullopt}));
  ExpectTensor(RunOn(session, "i64[] = 4"), "f32[] = 24");
  const std::vector<ProfileEntry> entries = profile->Take();
  ASSERT_EQ(entries.size(), 2);
  EXPECT_EQ(entries[0].bytes, 4 * (sizeof(int64_t) + sizeof(float)));
  EXPECT_EQ(entries[1].bytes, 16 * (3 * sizeof(float)));
}

TEST(Executor, ALoopSeesEachWriteToAVariableOrToItsView) {
  const Session session = OpenText(R"(graph(x: f32[1]) {
    var kept: f32[1]
    var source: f32[1]
    var alias: f32[1]
    store(kept, x)
    store(source, x)
    bind_view(alias, source)
    rows = loop(3, none) do (turn: i64[], going: bool[]) {
      same = load(kept)
      store(kept, same)
      seen = load(alias)
      sum = elementwise_add(same, seen)
      store(source, sum)
      return going, sum
    }
    return rows
  })");
  ExpectTensor(RunOn(session, "f32[1] = 2"), "f32[3, 1] = [4, 6, 8]");
}

TEST(Executor, AWhileLoopStartsAfreshOnEachRun) {
  const Session session = OpenText(R"(graph(x: i64[]) {
    var power: i64[]
    var going: bool[]
    store(power, 1)
    first = less_than(1, x)
    store(going, first)
    while(going) do {
      old = load(power)
      doubled = elementwise_mul(old, 2)
      store(power, doubled)
      more = less_than(doubled, x)
      store(going, more)
    }
    y = load(power)
    return y
  })");
  ExpectTensor(RunOn(session, "i64[] = 100"), "i64[] = 128");
  ExpectTensor(RunOn(session, "i64[] = 1"), "i64[] = 1");
}

TEST(Executor, APersistentVariableOutlivesTheRun) {
  const Session session = OpenText(R"(graph(x: f32[1]) {
    var total: f32[1] = 10
    old = load(total)
    sum = elementwise_add(old, x)
    store(total, sum)
    return old
  })");
  for (const char* old : {"f32[1] = 10", "f32[1] = 11", "f32[1] = 12"}) ExpectTensor(RunOn(session, "f32[1] = 1"), old);
}

TEST(Executor, AWriteThroughOneNameIsSeenThroughItsView) {
  const Session session = OpenText(R"(graph(x: f32[2, 2]) {
    var source: f32[2, 2]
    var flat: f32[4]
    store(source, x)
    bind_view(flat, source, [-1])
    negated = neg(x)
    store(source, negated)
    through_view = load(flat)
    store(flat, [5.0, 6.0, 7.0, 8.0])
    through_source = load(source)
    return through_view, through_source, x
  })");
  const NamedTensors outputs = Must(session.Run({{"x", Literal("f32[2, 2] = [1, 2, 3, 4]")}}));
  ExpectTensor(outputs[0].tensor, "f32[4] = [-1, -2, -3, -4]");
  ExpectTensor(outputs[1].tensor, "f32[2, 2] = [5, 6, 7, 8]");
  ExpectTensor(outputs[2].tensor, "f32[2, 2] = [1, 2, 3, 4]");
}

TEST(Executor, AnUnwrittenVariableIsAnError) {
  const Session session = OpenText(R"(graph(x: bool[]) {
    var v: f32[]
    when(x) do {
      store(v, 1.0)
    }
    y = load(v)
    return y
  })");
  ExpectTensor(RunOn(session, "bool[] = 1"), "f32[] = 1");
  EXPECT_THAT(Outcome(session.Run({{"x", Literal("bool[] = 0")}})), HasSubstr("read before it is written"));
}

TEST(Executor, PlansFollowShapesAndEarlierOutputsStayIntact) {
  const Session session = OpenText("graph(x: f32[N]) {\nt = neg(x)\ny = elementwise_mul(t, t)\nreturn y\n}");
  std::vector<Tensor> outputs(200);
  // Each size comes twice.
  for (int i = 0; i < 200; ++i) outputs[i] = RunOn(session, fmt::format("f32[{}] = {}", i / 2 % 50, i));
  for (int i = 0; i < 200; ++i) ExpectTensor(outputs[i], fmt::format("f32[{}] = {}", i / 2 % 50, i * i));
}

TEST(Executor, PlansComeBackAfterTheCacheHasDroppedThem) {
  // Each Plan holds 200 kB of its own, so fewer than a hundred are kept.
  const Session session = OpenText(
      "graph(n: i64[1], x: f32[]) {\nt = full(n, 2.0)\nm = elementwise_mul(t, x)\ny = reduce_sum(m)\nreturn y\n}");
  for (int i = 0; i < 240; ++i) {
    const int n = 50'000 + i % 120;
    const NamedTensors feed = {{"n", Literal(fmt::format("i64[1] = {}", n))}, {"x", Literal("f32[] = 3")}};
    ExpectTensor(Must(session.Run(feed))[0].tensor, fmt::format("f32[] = {}", 6 * n));
  }
}

TEST(Executor, PlansFollowTheValuesThatDecideShapes) {
  const Session session = OpenText("graph(x: i64[1]) {\nt = full(x, 2.0)\ny = reduce_sum(t)\nreturn y\n}");
  ExpectTensor(RunOn(session, "i64[1] = 3"), "f32[] = 6");
  ExpectTensor(RunOn(session, "i64[1] = 5"), "f32[] = 10");
}

constexpr std::string_view kKernelGraph = R"(graph(x: f32[B, S, 19], ids: i64[B, S]) {{
  const w: f32[19, 19] = random(0, 0.3)
  const b: f32[19] = random()
  const g: f32[19] = random(1, 0.1)
  {}
  return y
}})";

constexpr std::string_view kKernelCalls[] = {
    "y = matmul(x, w)",
    "y = matmul(x, x) {transpose_y: true, alpha: 0.5}",
    "y = matmul(x, x) {transpose_x: true}",
    "y = matmul(x, b)",
    "y = fc(x, w, b) {in_num_col_dims: 2, activation_type: 'relu', transpose_w: true}",
    "y, _ = fused_fc_elementwise_layernorm(x, w, b, x, g, b) {x_num_col_dims: 2}",
    "y, _ = fused_fc_elementwise_layernorm(x, w, none, b) {x_num_col_dims: 2, activation_type: 'relu'}",
    "_, y = fused_fc_elementwise_layernorm(x, w, b, x, g) {x_num_col_dims: 2, epsilon: 0.1}",
    "y = layer_norm(x, g, b)",
    "y = layer_norm(x) {begin_norm_axis: 1}",
    "y = softmax(x)",
    "y = softmax(x) {axis: 1}",
    "y = gelu(x)",
    "y = gelu(x) {approximate: true}",
    "y = tanh(x)",
    "y = scale(x) {scale: 2, bias: 1, bias_after_scale: false}",
    "y = elementwise_sub(b, x)",
    "f = cast(ids) {to: 'f32'}\ny = elementwise_mul(x, f) {axis: 0}",
    "y = transpose(x) {perm: [2, 0, 1]}",
    "y = slice(x, [-1], [2], [2], [-3])",
    "y = concat(x, x) {axis: 1}",
    "y = embedding(w, ids) {padding: 1}",
};

TEST(Executor, KernelsAgreeWithPlainEvaluation) {
  for (const std::string_view call : kKernelCalls) {
    SCOPED_TRACE(call);
    const std::string text = fmt::format(kKernelGraph, call);
    ExpectSameNumbers(Must(ParseModel(text)), Must(ParseModel(text)));
  }
}

TEST(Executor, KernelsTakeEmptyTensors) {
  for (const std::string_view call : kKernelCalls) {
    const std::string text = fmt::format(kKernelGraph, call);
    for (const Ints& rows : {Ints{0, 3}, Ints{2, 0}}) {
      const NamedTensors feed = {{"x", Tensor(DType::kF32, {rows[0], rows[1], 19})},
                                 {"ids", Tensor(DType::kI64, rows)}};
      const Tensor plain = Must(Open(Must(ParseModel(text)), false).Run(feed))[0].tensor;
      EXPECT_TRUE(Must(OpenText(text).Run(feed))[0].tensor.SameAs(plain)) << call;
    }
  }
}

TEST(Executor, RefusesBadFeedsAndStillRunsAfterwards) {
  const Session session = OpenText("graph(x: f32[N, 2], z: f32[N, 2] ) {\ny = elementwise_add(x, z)\nreturn y\n}");
  const Tensor good = Literal("f32[3, 2] = 1");
  const auto with_z = [&](std::string_view z) { return Outcome(session.Run({{"x", good}, {"z", Literal(z)}})); };
  EXPECT_EQ(Outcome(session.Run({{"x", good}})), "the input z is missing");
  EXPECT_THAT(Outcome(session.Run({{"x", good}, {"w", good}})), HasSubstr("no input 'w'; its inputs are x, z"));
  EXPECT_EQ(with_z("f64[3, 2] = 1"), "the input z is f64[3, 2], and the model takes f32[N, 2]");
  EXPECT_EQ(with_z("f32[6] = 1"), "the input z is f32[6], and the model takes f32[N, 2]");
  EXPECT_EQ(with_z("f32[1, 2] = 1"), "the dim N is 3 in x, but 1 in z");
  ExpectTensor(Must(session.Run({{"z", good}, {"x", good}}))[0].tensor, "f32[3, 2] = 2");
}

TEST(Executor, AnInputsDefaultIsNoConstant) {
  const Session session = Must(Session::Create(Must(ParseModel("graph(x: f32[1] = 2) {\ny = neg(x)\nreturn y\n}")),
                                               {.executor = {.threads = 1}}));
  ExpectTensor(Must(session.Run({}))[0].tensor, "f32[1] = -2");
  ExpectTensor(RunOn(session, "f32[1] = 5"), "f32[1] = -5");
}

TEST(Executor, NamesTheOpsThatItCannotRun) {
  const absl::Status status = Session::Create(Must(ParseModel("graph(x: f32) {\ny = my.op(x)\nreturn y\n}"))).status();
  EXPECT_TRUE(absl::IsUnimplemented(status));
  EXPECT_THAT(MessageOf(status), HasSubstr("cannot run my.op"));
}

}  // namespace
}  // namespace graphfuse
