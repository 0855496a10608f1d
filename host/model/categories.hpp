// Reading and rewriting the sets of categories in a tree's splits.
#pragma once

#include <functional>
#include <vector>

#include "model/forest.hpp"

namespace foldboost {

/// The positions of the bits that are set, rising.
std::vector<uint32_t> set_bits(std::span<const uint32_t> words);

/// The indices of the categories that go left at a node.
inline std::vector<uint32_t> left_categories(const Tree& tree, const Node& node) {
  return set_bits(std::span(tree.category_words).subspan(node.first_word, node.words));
}

/// Gives each category the index new_index(input, index), or drops it if that is kMissing. Afterwards the nodes' words
/// lie end to end in the nodes' order.
void renumber_categories(Tree& tree, const std::function<double(int32_t, uint32_t)>& new_index);

/// The forest that training on from `earlier` gave: its trees, then those of `later`, whose loss and names it takes.
/// Neither has text inputs. Throws InputError if the two do not fit together.
Forest continued(Forest earlier, Forest later);

}  // namespace foldboost
