// What a model consists of.
#pragma once

#include <map>
#include <string>

#include "graphfuse/formats/model.h"

namespace graphfuse {

struct Census {
  static Census Of(const Model& model);

  // By core op, nested ones included. Loads, stores and lists are no ops of a file, and are not counted.
  std::map<std::string, int> ops;
  std::map<std::pair<std::string, std::string>, int> opaque;  // By op and reason.
  int total = 0;
  size_t file_bytes = 0;  // Of the files that the model was read from.
};

}  // namespace graphfuse
