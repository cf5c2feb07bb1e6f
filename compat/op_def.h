// What a definition file says about one op.
#pragma once

#include <string>
#include <vector>

#include "graphfuse/compat/op_compat.h"

namespace graphfuse {

// How an op of a format corresponds to a core op. The same data serves reading and writing.
struct Binding {
  // One input, output or attribute of the format's op.
  struct Link {
    std::string name;
    int slot = -1;          // The core op's input or output, if that is what it feeds.
    std::string attribute;  // Or the core op's attribute.
    bool list = false;
    int stored_type = 0;  // An attribute's AttrType in the schema.
  };

  std::string core;  // Empty if the op stays native.
  // Where several links feed one core input, the first that is present decides, and inputs come before attributes.
  // An output with no slot is spare: written, but never used.
  std::vector<Link> inputs, outputs, attrs;
  Attributes fixed;
  std::string hook;
  bool legacy = false, read_only = false, regroups = false;
  bool own = false;  // It mirrors the core op, and leaves out the attributes that hold their default.
};

struct OpDef {
  // As nodes name it: "fc" for a core op, "paddle.fc" for a format's.
  const std::string& name() const { return compat.op; }
  bool is_composite() const { return !decomposition.empty(); }
  // The attribute's value, or else its default. Null if it has neither.
  const Attribute* AttributeOf(const Attributes& attributes, std::string_view attribute) const;
  // With each value of its declared kind, and without those that hold their default.
  Attributes Normalize(const Attributes& attributes) const;

  std::string type;  // Without the dialect.
  std::string doc;
  std::string opaque_reason;  // If set, the op is never lifted or matched.
  OpCompat compat;
  bool pure = false, commutative = false, fused = false, canonical = false, drops_lod = false;
  int regions = 0;
  int result_like = -1;          // An input's index.
  std::vector<int> size_inputs;  // The inputs whose elements decide the shapes of the results.
  Strings unwritten_outputs;
  Strings formed_from;
  OpCompat unless_named;
  std::vector<Statement> decomposition;
  Binding binding;
};

}  // namespace graphfuse
