#include "graphfuse/formats/pir/syntax.h"

#include "graphfuse/formats/pir/tagged.h"
#include "graphfuse/ir/graph.h"

namespace graphfuse::pir {
namespace {

std::string TypeOfTag(std::string_view tag) {
  constexpr std::pair<std::string_view, std::string_view> kDialects[] = {
      {"1.", ""}, {"0.", "builtin."}, {"2.", "cf."}, {"3.", "custom_op."}, {"4.", "dist_op."}};
  for (const auto& [number, name] : kDialects) {
    if (tag.starts_with(number)) return std::string(name).append(tag.substr(number.size()));
  }
  return std::string(tag == "p" ? kParameterOp : tag);
}

class Parser {
 public:
  explicit Parser(Program& program) : program_(program) {}

  absl::Status ParseRegion(const Json& region, int depth, Block& block) {
    if (depth > kMaxNesting) return Invalid("regions are nested more than {} deep", kMaxNesting);
    const Json& blocks = MemberOf(region, "blocks");
    if (ItemsOf(blocks).size() > 1) return Invalid("a region has several blocks");
    block.exists = !ItemsOf(blocks).empty();
    if (!block.exists) return absl::OkStatus();
    const Json& json = ItemOf(blocks, 0);
    if (!MemberOf(json, "ops").IsArray()) return Invalid("a block has no list of ops");
    if (!ItemsOf(MemberOf(json, "kwargs")).empty()) return Invalid("a block has keyword arguments");
    const size_t first = program_.values.size();
    for (const Json& argument : ItemsOf(MemberOf(json, "args"))) {
      GF_ASSIGN_OR_RETURN(block.arguments.emplace_back(), Define(argument, "#", nullptr));
    }
    for (const Json& each : ItemsOf(MemberOf(json, "ops"))) {
      if (TagOf(each).empty()) return Invalid("an op has no name");
      Op& op = program_.ops.emplace_back(Op{&each, TypeOfTag(TagOf(each))});
      block.ops.push_back(&op);
      if (absl::Status status = ParseOp(op, depth); !status.ok()) return At("op " + Quote(op.type), status);
      for (const Json& inner : ItemsOf(MemberOf(each, "regions"))) {
        GF_RETURN_IF_ERROR(ParseRegion(inner, depth + 1, op.regions.emplace_back()));
      }
      for (const int result : op.results) visible_[result] = true;
    }
    if (depth > 0 && !block.ops.empty() && block.ops.back()->type == "cf.yield") {
      block.yield = block.ops.back();
      block.ops.pop_back();
    }
    for (size_t i = first; i < visible_.size(); ++i) visible_[i] = false;
    return absl::OkStatus();
  }

 private:
  absl::Status ParseOp(Op& op, int depth) {
    const Json &operands = MemberOf(*op.json, "I"), &results = MemberOf(*op.json, "O");
    if (op.type == kParameterOp) {
      if (depth > 0 || ParameterName(op).empty())
        return Invalid("a parameter has a name, and stands in the main block");
      GF_ASSIGN_OR_RETURN(op.results.emplace_back(), Define(results, "%", &op));
      return absl::OkStatus();
    }
    if (!operands.IsArray() || !results.IsArray() || !MemberOf(*op.json, "A").IsArray())
      return Invalid("it lacks its operands, its results or its attributes");
    for (const Json& operand : ItemsOf(operands)) {
      GF_ASSIGN_OR_RETURN(op.operands.emplace_back(), Use(MemberOf(operand, "%")));
    }
    for (const Json& result : ItemsOf(results)) {
      GF_ASSIGN_OR_RETURN(op.results.emplace_back(), Define(result, "%", &op));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<int> Define(const Json& value, const char* key, const Op* producer) {
    const Json &id = MemberOf(value, key), &type = MemberOf(value, "TT");
    if (!id.IsInt64() || (id.GetInt64() != 0 && TagOf(type).empty()))
      return Invalid("a value lacks its id or its type");
    const int index = static_cast<int>(program_.values.size());
    if (id.GetInt64() != 0 && !by_id_.try_emplace(id.GetInt64(), index).second)
      return Invalid("value {} is defined twice", id.GetInt64());
    program_.values.push_back({.type = &type, .producer = producer, .is_null = id.GetInt64() == 0});
    visible_.push_back(producer == nullptr);
    return index;
  }

  absl::StatusOr<int> Use(const Json& id) {
    if (!id.IsInt64()) return Invalid("an operand has no id");
    if (id.GetInt64() == 0) return kAbsent;
    const auto found = by_id_.find(id.GetInt64());
    if (found == by_id_.end() || !visible_[found->second])
      return Invalid("it reads value {}, which is not defined before it", id.GetInt64());
    ++program_.values[found->second].uses;
    return found->second;
  }

  Program& program_;
  absl::flat_hash_map<int64_t, int> by_id_;
  std::vector<bool> visible_;
};

}  // namespace

absl::Status Program::Parse(std::string_view text) {
  GF_RETURN_IF_ERROR(ParseJson(text, document));
  const Json& header = MemberOf(document, "base_code");
  if (TextOf(MemberOf(header, "magic")) != "pir") return Invalid("this JSON file is not a Paddle program");
  const auto is_program = [](const auto& member) { return TextOf(member.name) == "program"; };
  if (std::ranges::count_if(std::span(&*document.MemberBegin(), document.MemberCount()), is_program) > 1)
    return Invalid("the file has two programs");
  if (!MemberOf(header, "version").IsInt64()) return Invalid("the program has no version");
  version = MemberOf(header, "version").GetInt64();
  const std::span<const Json> regions = ItemsOf(MemberOf(MemberOf(document, "program"), "regions"));
  if (regions.size() != 1) return Invalid("the program has {} regions, not one", regions.size());
  GF_RETURN_IF_ERROR(Parser(*this).ParseRegion(regions[0], 0, body));
  return body.arguments.empty() ? absl::OkStatus() : Invalid("the main block has arguments");
}

std::string_view ParameterName(const Op& op) { return TextOf(ItemOf(MemberOf(*op.json, "A"), 3)); }

bool IsPersistable(const Op& op) {
  const Json& flag = ItemOf(MemberOf(*op.json, "OA"), 0);
  return !flag.IsInt() || flag.GetInt() != 0;
}

}  // namespace graphfuse::pir
