#include "cpu/predict_walk.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <memory>

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "base/simd.hpp"

namespace foldboost::cpu {
namespace {

constexpr size_t kMostWalkers = 256;
constexpr size_t kTogether = 8;
constexpr size_t kKeyBytes = 256 << 10;  // A block's keys stay in the second-level cache.
constexpr size_t kLeastBlockRows = 4;
constexpr size_t kLeastTaskWalks = 512;  // Fewer take less time than handing them to another thread.
constexpr uint32_t kNoPlane = ~uint32_t{0};

/// A row on its way down a tree.
struct Walker {
  int32_t fork;
  uint16_t row;
  uint16_t place;  // Of its leaf.
};

uint64_t number_key(double value) { return sort_key(value) + 1; }

}  // namespace

WalkPlan::WalkPlan(const Forest& forest, std::span<const Tree> trees) {
  size_t nodes = 0;
  size_t words = 0;
  for (const Tree& tree : trees) {
    nodes += tree.nodes.size();
    words += tree.category_words.size();
  }
  constexpr size_t kMost = std::numeric_limits<int32_t>::max();
  if (std::max(nodes, words) > kMost) throw InputError("the model has over {} nodes or words of categories", kMost);
  forks_.reserve(nodes);
  category_words_.reserve(words);

  std::vector<uint32_t> plane_of_key(2 * forest.inputs.size(), kNoPlane);
  for (const Tree& tree : trees) {
    for (const Node& node : tree.nodes) plane_of_key[plane_key(node)] = 0;
  }
  for (uint32_t key = 0; key < plane_of_key.size(); ++key) {
    if (plane_of_key[key] == kNoPlane) continue;
    plane_of_key[key] = static_cast<uint32_t>(planes_.size());
    planes_.push_back({key / 2, key % 2 == 1, forest.inputs[key / 2].kind != InputKind::kNumber});
  }

  int32_t forks = 0;
  for (const Tree& tree : trees) {
    const int32_t root = forks;
    const auto first_word = static_cast<uint32_t>(category_words_.size());
    const auto moved = [root](int32_t child) { return child + (child < 0 ? 0 : root); };
    roots_.push_back(tree.nodes.empty() ? ~0 : root);
    category_words_.append_range(tree.category_words);
    for (const Node& node : tree.nodes) {
      const uint32_t first_left = goes_left(node, tree.category_words.data(), kMissing) ? 0 : 1;
      forks_[forks++] = {.left_keys = node.words == 0 ? number_key(node.threshold) + 1 - first_left : 0,
                         .first_left = first_left,
                         .plane = plane_of_key[plane_key(node)],
                         .children = {moved(node.right), moved(node.left)},
                         .first_word = first_word + node.first_word,
                         .words = node.words};
    }
  }
}

void WalkPlan::read_keys(const Plane& plane, const InputReader& reader, std::span<const uint32_t> rows,
                         uint64_t* keys) {
  std::array<double, kMostWalkers> values;
  reader.read(plane.input, rows, values.data());
  if (plane.categorical) {
    for (size_t i = 0; i < rows.size(); ++i) keys[i] = static_cast<int32_t>(is_missing(values[i]) ? -1 : values[i]);
    return;
  }
  const double zero_band = plane.zero_is_missing ? kZeroBand : -1;
  for (size_t i = 0; i < rows.size(); ++i) {
    keys[i] = number_key(values[i]) & -static_cast<uint64_t>(std::abs(values[i]) > zero_band);
  }
}

template <bool kCategories>
void WalkPlan::walk(std::span<const int32_t> roots, const uint64_t* keys, size_t rows, int32_t* leaves) const {
  std::array<Walker, kMostWalkers + kTogether> walkers;
  size_t count = 0;
  for (size_t t = 0; t < roots.size(); ++t) {
    if (roots[t] < 0) std::fill_n(leaves + t * rows, rows, roots[t]);
    for (size_t row = 0; roots[t] >= 0 && row < rows; ++row) {
      walkers[count++] = {roots[t], static_cast<uint16_t>(row), static_cast<uint16_t>(t * rows + row)};
    }
  }
  std::fill_n(&walkers[count], kTogether, Walker{.fork = -1});
  const Fork* forks = forks_.data();
  const uint32_t* words = category_words_.data();
  const auto next_fork = [&](const Walker& walker) {
    const Fork& fork = forks[walker.fork];
    const uint64_t key = keys[fork.plane * rows + walker.row];
    uint64_t left = key - fork.first_left < fork.left_keys ? 1 : 0;
    if constexpr (kCategories) {
      const uint64_t listed = key / 32 < fork.words ? 1 : 0;
      left |= words[(fork.first_word + key / 32) & -listed] >> key % 32 & listed;
    }
    return fork.children[left];
  };
  // Dropping the walkers that have arrived is a loop of its own, as a load may have to wait for earlier stores'
  // addresses.
  while (count > 0) {
    for (size_t i = 0; i < count; ++i) leaves[walkers[i].place] = walkers[i].fork = next_fork(walkers[i]);
    size_t going_on = 0;
    for (size_t i = 0; i < count; i += kTogether) {
      std::array<uint64_t, kTogether> some;
#pragma GCC unroll 8
      for (size_t j = 0; j < kTogether; ++j) some[j] = std::bit_cast<uint64_t>(walkers[i + j]);
#pragma GCC unroll 8
      for (size_t j = 0; j < kTogether; ++j) {
        walkers[going_on] = std::bit_cast<Walker>(some[j]);
        going_on += std::bit_cast<Walker>(some[j]).fork < 0 ? 0 : 1;
      }
    }
    count = going_on;
    std::fill_n(&walkers[count], kTogether, Walker{.fork = -1});
  }
  for (size_t i = 0; i < roots.size() * rows; ++i) leaves[i] = ~leaves[i];
}

void WalkPlan::route(const InputReader& reader, std::span<const uint32_t> rows, const FoundLeaves& found) const {
  const size_t in_cache = std::max(kKeyBytes / (sizeof(uint64_t) * planes_.size() + 1), kLeastBlockRows);
  const size_t share =
      std::max<size_t>(ceil_div<size_t>(rows.size(), thread_count()), kLeastTaskWalks / (roots_.size() + 1));
  parallel_ranges(rows.size(), std::clamp<size_t>(std::min(share, in_cache), 1, kMostWalkers),
                  [&](size_t first, size_t end) {
                    const size_t count = end - first;
                    const auto keys = std::make_unique_for_overwrite<uint64_t[]>(planes_.size() * count);
                    with_simd([&](auto /*isa*/) {
                      for (size_t p = 0; p < planes_.size(); ++p) {
                        read_keys(planes_[p], reader, rows.subspan(first, count), &keys[p * count]);
                      }
                      std::array<int32_t, kMostWalkers> leaves;
                      const size_t together = kMostWalkers / count;
                      for (size_t t = 0; t < roots_.size(); t += together) {
                        const auto roots = std::span(roots_).subspan(t, std::min(together, roots_.size() - t));
                        category_words_.empty() ? walk<false>(roots, keys.get(), count, leaves.data())
                                                : walk<true>(roots, keys.get(), count, leaves.data());
                        found({t, roots.size(), first, count, leaves.data()});
                      }
                    });
                  });
}

}  // namespace foldboost::cpu
