#pragma once

#include "base/bytes.hpp"
#include "model/forest.hpp"

namespace foldboost {

/// Equal forests give equal bytes. A change of layout needs a new version of the model file.
void write_forest(ByteWriter& writer, const Forest& forest);

/// Reads a forest that check_forest() accepts, or throws InputError.
Forest read_forest(ByteReader& reader);

/// Throws InputError unless every index is in range, every tree is a tree and every list is in order, so that nothing
/// that takes the forest can go out of bounds or fail to end.
void check_forest(const Forest& forest);

}  // namespace foldboost
