#include "graphfuse/ir/rewriter.h"

#include <limits>

namespace graphfuse {
namespace {

// The gap between the order numbers of appended nodes.
constexpr uint64_t kSpacing = uint64_t{1} << 32;

}  // namespace

void Rewriter::BeginRewrite(std::string_view pass, int number) {
  if (pass != pass_) pass_ = graph_.pass_names_.emplace_back(pass);
  rewrite_ = number;
}

Value* Rewriter::AddValue(Value::Kind kind, std::string name, Tensor tensor) {
  Value& value = graph_.values_.emplace_back();
  value.id_ = graph_.value_count() - 1;
  value.kind_ = kind;
  value.name_ = std::move(name);
  if (tensor.has_data()) value.tensor_ = std::make_unique<Tensor>(std::move(tensor));
  if (value.is_constant()) graph_.constants_.push_back(&value);
  if (value.is_variable()) graph_.variables_.push_back(&value);
  return &value;
}

Value* Rewriter::AddConstant(Tensor data, std::string name) {
  Value* value = AddValue(Value::Kind::kConstant, std::move(name), std::move(data));
  value->type_ = value->tensor_->type();
  return value;
}

Value* Rewriter::AddAbsentConstant(Type type, std::string name) {
  Value* value = AddValue(Value::Kind::kConstant, std::move(name), {});
  SetType(*value, std::move(type));
  return value;
}

Value* Rewriter::AddVariable(std::string name, Type type, bool persistent, Tensor initial) {
  Value* value = AddValue(Value::Kind::kVariable, std::move(name), std::move(initial));
  value->persistent_ = persistent;
  SetType(*value, std::move(type));
  return value;
}

Value* Rewriter::AddArgument(Region& region, std::string name, Type type, Tensor default_data) {
  Value* value = AddValue(Value::Kind::kArgument, std::move(name), std::move(default_data));
  value->region_ = &region;
  region.arguments_.push_back(value);
  SetType(*value, std::move(type));
  return value;
}

Region* Rewriter::AddRegion() {
  Region& region = graph_.regions_.emplace_back();
  Node& terminator = NewNode(kReturnOp);
  terminator.parent_ = &region;
  terminator.order_ = std::numeric_limits<uint64_t>::max();
  region.first_ = region.terminator_ = &terminator;
  return &region;
}

Node& Rewriter::NewNode(std::string_view op) {
  auto found = graph_.by_op_.find(op);
  if (found == graph_.by_op_.end()) {
    found = graph_.by_op_.emplace(op, &graph_.op_indices_.emplace_back(Graph::OpIndex{std::string(op)})).first;
  }
  Node& node = graph_.nodes_.emplace_back();
  node.id_ = graph_.node_count() - 1;
  node.op_ = found->second->op;
  found->second->nodes.push_back(&node);
  return node;
}

Node* Rewriter::Insert(Node& before, NodeSpec spec) {
  Node& node = NewNode(spec.op);
  node.attributes_ = std::move(spec.attributes);
  node.regions_ = std::move(spec.regions);
  node.provenance_ = std::move(spec.provenance);
  node.provenance_.pass = pass_;
  node.provenance_.rewrite = rewrite_;
  for (Region* region : node.regions_) region->owner_ = &node;
  for (int i = 0; i < spec.result_count; ++i) {
    Value* result = node.results_.emplace_back(AddValue(Value::Kind::kResult, "", {}));
    result->producer_ = &node;
    result->index_ = i;
  }
  Link(node, before);
  while (!spec.operands.empty() && spec.operands.back() == nullptr) spec.operands.pop_back();
  SetOperands(node, spec.operands);
  Touch(&node);
  return &node;
}

void Rewriter::Link(Node& node, Node& before) {
  Region& region = *before.parent_;
  node.parent_ = &region;
  node.previous_ = before.previous_;
  node.next_ = &before;
  (node.previous_ ? node.previous_->next_ : region.first_) = &node;
  before.previous_ = &node;
  // Where the gap is used up, spread the following nodes over the first range that is sparse enough for them.
  const uint64_t low = node.previous_ ? node.previous_->order_ : 0;
  uint64_t count = 1;
  Node* limit = &before;
  while (limit->next_ != nullptr && limit->order_ - low <= count * count) limit = limit->next_, ++count;
  const uint64_t step = std::min(kSpacing, (limit->order_ - low) / (count + 1));
  uint64_t order = low;
  for (Node* each = &node; each != limit; each = each->next_) each->order_ = order += step;
}

void Rewriter::Unlink(Node& node) {
  (node.previous_ ? node.previous_->next_ : node.parent_->first_) = node.next_;
  node.next_->previous_ = node.previous_;
  node.parent_ = nullptr;
}

void Rewriter::MoveBefore(Node& node, Node& before) {
  Unlink(node);
  Link(node, before);
  Touch(&node);
}

void Rewriter::Erase(Node& node) {
  for (const Value* result : node.results_) GF_CHECK(result->uses_.empty());
  for (Region* region : node.regions_) {
    SetOperands(*region->terminator_, {});
    while (region->first_ != region->terminator_) Erase(*region->terminator_->previous_);
    region->terminator_->parent_ = nullptr;
  }
  Unlink(node);
  SetOperands(node, {});
}

void Rewriter::Release(Value& constant) {
  if (const Tensor* data = constant.data()) data->storage()->Evict(data->bytes(), data->byte_size());
  constant.tensor_.reset();
}

void Rewriter::EraseUnusedConstants(size_t first) {
  std::vector<Value*>& constants = graph_.constants_;
  for (size_t i = first; i < constants.size(); ++i) {
    if (constants[i]->uses_.empty()) {
      Release(*constants[i]);
    } else {
      constants[first++] = constants[i];
    }
  }
  constants.resize(first);
}

void Rewriter::SetOperand(Node& node, int index, Value* value) {
  if (Value* old = node.operands_[index]) {
    const Use moved = old->uses_[node.use_slots_[index]] = old->uses_.back();
    moved.node->use_slots_[moved.operand] = node.use_slots_[index];
    old->uses_.pop_back();
    Touch(old->producer_);
  }
  node.operands_[index] = value;
  if (value == nullptr) return;
  node.use_slots_[index] = static_cast<int>(value->uses_.size());
  value->uses_.push_back({&node, index});
}

void Rewriter::SetOperands(Node& node, std::span<Value* const> operands) {
  for (int i = 0; i < std::ssize(node.operands_); ++i) SetOperand(node, i, nullptr);
  node.operands_.resize(operands.size());
  node.use_slots_.resize(operands.size());
  for (int i = 0; i < std::ssize(operands); ++i) SetOperand(node, i, operands[i]);
}

void Rewriter::ReplaceUses(Value& from, Value& to) {
  while (&from != &to && !from.uses_.empty()) {
    const Use use = from.uses_.back();
    SetOperand(*use.node, use.operand, &to);
    Touch(use.node);
  }
}

void Rewriter::SetResults(Region& region, std::span<Value* const> results) {
  SetOperands(*region.terminator_, results);
}

void Rewriter::SetOutputs(std::span<Value* const> outputs, Strings names) {
  GF_CHECK(outputs.size() == names.size());
  SetResults(graph_.body(), outputs);
  graph_.output_names_ = std::move(names);
}

void Rewriter::SetArguments(Region& region, std::vector<Value*> arguments) { region.arguments_ = std::move(arguments); }

void Rewriter::SetType(Value& value, Type type) {
  // A variable holds many tensors in turn, so no symbol can stand for its size.
  if (makes_symbols_ && type.shape && !value.is_variable()) {
    for (Dim& dim : *type.shape) {
      if (dim.is_unknown()) dim = Dim::Local(++graph_.local_symbols_);
    }
  }
  value.type_ = std::move(type);
}

void Rewriter::Protect(Node& node, Protection protection) {
  node.provenance_.protection = std::max(node.provenance_.protection, protection);
}

void Rewriter::Touch(Node* node) const {
  if (touched_ && node != nullptr && !node->is_erased()) touched_(*node);
}

}  // namespace graphfuse
