#include "support.h"

#include <cmath>
#include <limits>

#include "graphfuse/api/census.h"
#include "graphfuse/api/verify.h"
#include "graphfuse/ir/text.h"

namespace graphfuse {

void Must(const absl::Status& status) {
  if (!status.ok()) throw std::runtime_error(MessageOf(status));
}

Tensor Literal(std::string_view text) {
  return *Must(ParseGraph(fmt::format("graph {{\nconst c: {}\nreturn c\n}}", text)))->outputs()[0]->data();
}

void ExpectTensor(const Tensor& actual, std::string_view literal) {
  const Tensor wanted = Literal(literal);
  ASSERT_EQ(actual.type().WithoutContents().ToString(), wanted.type().WithoutContents().ToString());
  if (IsFloat(wanted.dtype())) {
    EXPECT_THAT(actual.ToVector<double>(), testing::Pointwise(testing::DoubleNear(1e-6), wanted.ToVector<double>()));
  } else {
    EXPECT_EQ(actual.ToVector<int64_t>(), wanted.ToVector<int64_t>());
  }
}

std::string TextOf(const Model& model) {
  return PrintGraph(*model.graph, {.max_elements = std::numeric_limits<int64_t>::max(), .comments = false});
}

std::string OpsOf(const Model& model) {
  return Join(
      Census::Of(model).ops, [](const auto& entry) { return fmt::format("{}={}", entry.first, entry.second); }, " ");
}

Session Open(Model model, bool use_kernels) {
  return Must(Session::Create(std::move(model), {{.threads = 1, .use_kernels = use_kernels}, std::nullopt}));
}

void ExpectSameNumbers(Model original, Model other) {
  const Verification verification =
      Must(Verify(Open(std::move(original), false), Open(std::move(other)), {.tolerance = 1e-5}));
  for (const Comparison& each : verification.comparisons) EXPECT_EQ(each.fault, "") << each.output << " " << each.feed;
}

}  // namespace graphfuse
