#include "graphfuse/compat/op_def.h"

namespace graphfuse {

const Attribute* OpDef::AttributeOf(const Attributes& attributes, std::string_view attribute) const {
  if (const Attribute* given = attributes.Find(attribute)) return given;
  const AttrCompat* attr = FindNamed(compat.attrs, attribute);
  return attr && attr->default_value ? &*attr->default_value : nullptr;
}

Attributes OpDef::Normalize(const Attributes& attributes) const {
  Attributes normal;
  for (const auto& [key, value] : attributes) {
    const AttrCompat* attr = FindNamed(compat.attrs, key);
    Attribute coerced = attr ? Coerce(value, attr->kind).value_or(value) : value;
    if (attr == nullptr || coerced != attr->default_value) normal.Set(key, std::move(coerced));
  }
  return normal;
}

}  // namespace graphfuse
