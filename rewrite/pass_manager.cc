#include "graphfuse/rewrite/pass_manager.h"

#include <chrono>

#include "graphfuse/ir/verifier.h"
#include "graphfuse/ops/infer_types.h"

namespace graphfuse {
namespace {

constexpr int kMaxRounds = 64;

class PassManager {
 public:
  PassManager(std::span<const Pass> passes, PassContext& context, const PassObserver& observer)
      : passes_(passes), context_(context), observer_(observer), last_run_(passes.size(), -1) {
    for (const Pass& pass : passes) records_.push_back({pass.name});
  }

  absl::StatusOr<std::vector<PassRecord>> Run() && {
    Graph& graph = context_.graph;
    std::vector<Type> promised;
    for (const Value* output : graph.outputs()) promised.push_back(output->type());
    GF_RETURN_IF_ERROR(Settle(Stage::kSimplify));
    GF_RETURN_IF_ERROR(Settle(Stage::kFuse));
    const int fused = context_.rewrites;
    GF_RETURN_IF_ERROR(RunOnce(Stage::kFinish));
    context_.untidy = context_.rewrites != fused;
    GF_RETURN_IF_ERROR(RunOnce(Stage::kLegalize));
    if (context_.untidy) GF_RETURN_IF_ERROR(Settle(Stage::kSimplify));
    if (context_.rewrites == 0) return std::move(records_);
    context_.rewriter.EraseUnusedConstants();
    GF_RETURN_IF_ERROR(At("a pass broke the graph", VerifyStructure(graph)));
    GF_RETURN_IF_ERROR(At("a pass broke the types", InferTypes(graph, context_.registry)));
    for (size_t i = 0; i < promised.size(); ++i) {
      if (Compatible(promised[i], graph.outputs()[i]->type())) continue;
      return Invalid("a pass changed the output {} from {} to {}", SpellName(graph.output_names()[i]),
                     promised[i].ToString(), graph.outputs()[i]->type().ToString());
    }
    return std::move(records_);
  }

 private:
  absl::Status RunOnce(Stage stage) {
    context_.stage = stage;
    for (size_t i = 0; i < passes_.size(); ++i) {
      if (passes_[i].stage == stage) GF_RETURN_IF_ERROR(RunPass(i));
    }
    return absl::OkStatus();
  }

  absl::Status Settle(Stage last) {
    context_.stage = std::max(context_.stage, last);
    for (int round = 1;; ++round) {
      Strings busy;
      for (size_t i = 0; i < passes_.size(); ++i) {
        // A pass works to its own fixed point, so it has nothing to do until another has changed the graph.
        if (passes_[i].stage > last || last_run_[i] == context_.rewrites) continue;
        const int before = context_.rewrites;
        GF_RETURN_IF_ERROR(RunPass(i));
        if (context_.rewrites != before) busy.push_back(passes_[i].name);
      }
      if (busy.empty()) return absl::OkStatus();
      if (round == kMaxRounds) return Invalid("these passes never settle: {}", Join(busy));
      if (std::exchange(context_.types_stale, false)) {
        GF_RETURN_IF_ERROR(At("a pass broke the types", InferTypes(context_.graph, context_.registry)));
        std::ranges::fill(last_run_, -1);
      }
    }
  }

  absl::Status RunPass(size_t i) {
    const Pass& pass = passes_[i];
    const auto start = std::chrono::steady_clock::now();
    const int before = context_.rewrites;
    context_.pass = pass.name;
    if (context_.near_misses)
      std::erase_if(*context_.near_misses, [&](const NearMiss& miss) { return miss.pass == pass.name; });
    GF_RETURN_IF_ERROR(At(pass.name, pass.run(context_)));
    last_run_[i] = context_.rewrites;
    records_[i].rewrites += context_.rewrites - before;
    records_[i].seconds += std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    if (observer_ && context_.rewrites != before) observer_(pass, context_.graph);
    return absl::OkStatus();
  }

  std::span<const Pass> passes_;
  PassContext& context_;
  const PassObserver& observer_;
  std::vector<PassRecord> records_;
  std::vector<int> last_run_;  // The count of rewrites when each pass last ended.
};

}  // namespace

absl::StatusOr<std::vector<PassRecord>> RunPasses(std::span<const Pass> passes, PassContext& context,
                                                  const PassObserver& observer) {
  return PassManager(passes, context, observer).Run();
}

}  // namespace graphfuse
