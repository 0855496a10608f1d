#include "model/importance.hpp"

namespace foldboost {

Importance importance(const Forest& forest, Rounds rounds) {
  Importance result{std::vector<double>(forest.inputs.size()), std::vector<int64_t>(forest.inputs.size())};
  for (const Tree& tree : rounds.trees(forest)) {
    for (size_t i = 0; i < tree.nodes.size(); ++i) {
      result.gain[tree.nodes[i].input] += tree.node_gains[i];
      ++result.splits[tree.nodes[i].input];
    }
  }
  return result;
}

}  // namespace foldboost
