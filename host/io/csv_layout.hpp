#pragma once

#include <string>
#include <vector>

#include "io/csv_blocks.hpp"
#include "io/read.hpp"

namespace foldboost {

struct Layout {
  char separator = ',';
  char decimal = 0;                // 0 where the first rows do not show it.
  std::vector<std::string> names;  // Empty for a column with none.
  size_t body = 0;                 // The offset of the first row of values.
  bool trailing = false;           // The rows of values end in a separator that the header lacks.
};

/// What the options leave open is found from the first rows. Where they could be read in two ways, an InputError.
Layout find_layout(const Block& sample, const ReadOptions& options, std::string_view file);

/// What a column without a name is called.
std::string numbered_name(size_t index);

}  // namespace foldboost
