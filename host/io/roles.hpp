// What the caller's options mean for each column, in any format.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "io/read.hpp"

namespace foldboost {

struct Role {
  size_t index = 0;  // In the file.
  std::string name;  // As the caller spells it.
  bool exact = false;
  bool numeric = false;
  bool may_mix = false;  // Categorical or dropped.
  const Column* expected = nullptr;
  bool label = false;
  bool keeps_zeros = false;  // Categorical or a label: 007 is not 7.
};

/// The columns to read, in the file's order.
std::vector<Role> assign_roles(std::vector<std::string> names, const ReadOptions& options, const std::string& file);

/// Gives each column, as it was read, its final kind. `untyped` is for CSV, whose text may well be numbers.
void settle(std::span<Column> columns, std::span<const Role> roles, const ReadOptions& options, bool untyped,
            const Locate& locate);

}  // namespace foldboost
