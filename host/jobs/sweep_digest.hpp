#pragma once

#include <cstdint>

#include "data/table.hpp"

namespace foldboost {

/// A checksum of a host table's names and values, by which a sweep knows its data again. It does not depend on how the
/// numbers are stored.
uint64_t table_digest(const Table& table);

}  // namespace foldboost
