// Seeded forests with every kind of node, and rows that fall on their thresholds and on every special value.
#pragma once

#include <algorithm>
#include <array>
#include <random>
#include <string>

#include "train/backend.hpp"

namespace foldboost::testing {

struct ForestShape {
  int leaves = 12;
  int rounds = 3;
  int outputs = 1;
  int numeric_inputs = 3;  // They follow one input of number categories and one of text.
  int distinct = 40;       // Categories of an input, and thresholds.
};

class RandomForest {
 public:
  RandomForest(unsigned seed, ForestShape shape) : random_(seed), shape_(shape) {
    forest.loss = {.objective = shape.outputs > 1 ? Objective::kMulticlass : Objective::kL2,
                   .num_class = shape.outputs};
    Dictionary words;
    forest.inputs.push_back({"code", InputKind::kNumberCategory});
    for (int i = 0; i < shape.distinct; ++i) {
      forest.inputs[0].categories.push_back(2 * i);
      words.push_back("w" + std::to_string(2 * i));
    }
    std::ranges::sort(words);
    forest.inputs.push_back({"word", InputKind::kText, {}, std::make_shared<const Dictionary>(words)});
    for (int i = 0; i < shape.numeric_inputs; ++i) forest.inputs.push_back({"x" + std::to_string(i)});
    for (int k = 0; k < shape.outputs; ++k) forest.base_scores.push_back(real());
    for (int t = 0; t < shape.rounds * shape.outputs; ++t) forest.trees.push_back(tree(t == 1 ? 1 : shape.leaves));
  }

  /// Half of the categories are unseen. The set takes the rows in reverse.
  RowSet rows(size_t count) {
    RowSet set{{}, all_rows(count)};
    std::ranges::reverse(set.rows);
    std::vector<int32_t> codes(count);
    std::vector<std::string> words(2 * static_cast<size_t>(shape_.distinct));
    for (int32_t& code : codes) code = below(2 * shape_.distinct + 1) - 1;
    for (size_t i = 0; i < words.size(); ++i) words[i] = "w" + std::to_string(i);
    set.columns = {make_column("code", codes)};
    std::ranges::shuffle(codes, random_);
    set.columns.push_back(make_text_column("word", codes, words));
    for (int i = 0; i < shape_.numeric_inputs; ++i) {
      std::vector<double> cells(count);
      for (double& cell : cells) cell = below(8) == 0 ? kMissing : number();
      set.columns.push_back(make_column("x", cells));
    }
    return set;
  }

  /// A row's values as routing takes them, found by plain search.
  std::vector<double> values(const RowSet& set, size_t position) const {
    const auto index_in = [](const auto& list, const auto& item) {
      const auto found = std::ranges::find(list, item);
      return found == list.end() ? kMissing : static_cast<double>(found - list.begin());
    };
    std::vector<double> row;
    row.reserve(set.columns.size());
    for (const Column& column : set.columns) row.push_back(column.view[set.rows[position]]);
    row[0] = index_in(forest.inputs[0].categories, row[0]);
    if (!is_missing(row[1])) {
      row[1] = index_in(*forest.inputs[1].words, (*set.columns[1].dictionary)[static_cast<size_t>(row[1])]);
    }
    return row;
  }

  Forest forest;

 private:
  int below(int limit) { return static_cast<int>(random_() % limit); }
  double real() { return std::normal_distribution<>()(random_); }

  double number() {
    constexpr std::array kSpecial{0.0, -0.0, 1e-36, kInfinity, -kInfinity};
    return below(8) == 0 ? kSpecial[below(kSpecial.size())] : (2 * below(shape_.distinct) - shape_.distinct) / 6.0;
  }

  Node split(Tree& tree) {
    Node node{.input = below(2 + shape_.numeric_inputs)};
    if (node.input >= 2) {
      node.threshold = number();
      node.default_left = below(2) == 0;
      node.missing = static_cast<MissingRule>(below(3));
      return node;
    }
    node.first_word = tree.category_words.size();
    node.words = 1 + below(ceil_div(shape_.distinct, 32));
    for (uint32_t word = 0; word < node.words; ++word) tree.category_words.push_back(random_());
    return node;
  }

  Tree tree(int leaves) {
    Tree tree;
    for (int i = 0; i + 1 < leaves; ++i) {
      Node node = split(tree);
      node.left = ~below(i + 1);
      node.right = ~(i + 1);
      for (Node& parent : tree.nodes) {
        for (int32_t* child : {&parent.left, &parent.right}) *child = *child == node.left ? i : *child;
      }
      tree.nodes.push_back(node);
      tree.node_gains.push_back(1 + below(9));
      tree.node_values.push_back(real());
    }
    for (int leaf = 0; leaf < leaves; ++leaf) {
      tree.leaf_values.push_back(real());
      tree.leaf_stats.push_back({1, 1 + below(50)});
    }
    tree.node_stats.resize(tree.nodes.size());
    for (size_t i = tree.nodes.size(); i-- > 0;) {
      for (const int32_t child : {tree.nodes[i].left, tree.nodes[i].right}) {
        tree.node_stats[i].count += (child < 0 ? tree.leaf_stats[~child] : tree.node_stats[child]).count;
      }
    }
    return tree;
  }

  std::mt19937 random_;
  ForestShape shape_;
};

}  // namespace foldboost::testing
