#include "cpu/predict_sweep.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "base/parallel.hpp"
#include "cpu/masks.hpp"
#include "model/categories.hpp"

namespace foldboost::cpu {
namespace {

constexpr size_t kLeastSetBytes = 32;
constexpr size_t kTaskRows = 2 * kSweptRows;

void append_left_ranks(const Tree& tree, const Node& node, size_t top_rank, std::vector<uint8_t>& bytes) {
  const size_t first = bytes.size();
  bytes.resize(first + std::max(top_rank / 8 + 1, kLeastSetBytes));
  for (const uint32_t index : left_categories(tree, node)) {
    if (index < top_rank) bytes[first + (index + 1) / 8] |= 1U << (index + 1) % 8;
  }
}

template <class T>
struct alignas(64) Block : std::array<T, kSweptRows> {};

template <class Cell>
void rank_numbers(const Plane& plane, const Block<double>& values, Block<Cell>& ranks) {
  constexpr size_t kTogether = 8;  // Searches that overlap each other's loads.
  const double* thresholds = plane.thresholds.data();
  const double zero_band = plane.zero_is_missing ? kZeroBand : -1;
  const size_t first_step = (plane.thresholds.size() + 1) / 2;
  for (size_t first = 0; first < kSweptRows; first += kTogether) {
    std::array<size_t, kTogether> below{};
    for (size_t step = first_step; step > 0; step /= 2) {
      for (size_t i = 0; i < kTogether; ++i) {
        below[i] += step & -static_cast<size_t>(thresholds[below[i] + step - 1] < values[first + i]);
      }
    }
    for (size_t i = 0; i < kTogether; ++i) {
      ranks[first + i] =
          static_cast<Cell>((below[i] + 1) & -static_cast<size_t>(std::abs(values[first + i]) > zero_band));
    }
  }
}

template <class Cell>
void rank_categories(const Block<double>& indices, Block<Cell>& ranks) {
  for (size_t i = 0; i < kSweptRows; ++i) ranks[i] = static_cast<Cell>(is_missing(indices[i]) ? 0 : indices[i] + 1);
}

/// The places of a block's rows in one tree, as vectors that can stay in registers from node to node.
template <class Cell, class Tag>
class Places {
 public:
  explicit Places(uint16_t place) { vectors_.fill({Vector{} + static_cast<Signed>(place)}); }

  Block<Cell> cells() const { return std::bit_cast<Block<Cell>>(vectors_); }

  /// Subtracting one wraps the missing rank round to the top. Vectors compare signed integers, hence the other shift.
  void test_numbers(const Test& test, const Block<Cell>& ranks) {
    const auto shift = static_cast<Cell>(std::numeric_limits<Signed>::max() + (test.missing_right ? 0 : 1));
    const auto last_left = static_cast<Signed>(test.last_left + shift);
    const auto place = static_cast<Signed>(test.place);
    const auto change = static_cast<Signed>(test.place ^ test.right_place);
#pragma GCC unroll 32
    for (size_t i = 0; i < vectors_.size(); ++i) {
      Wrapping shifted;
      std::memcpy(&shifted, &ranks[i * kBytes / sizeof(Cell)], kBytes);
      shifted += shift;
      vectors_[i].lanes ^= (vectors_[i].lanes == place) & (reinterpret_cast<Vector>(shifted) > last_left) & change;
    }
  }

  void test_categories(const Test& test, const uint8_t* left_ranks, const Block<Cell>& ranks) {
    Block<Cell> places = cells();
    std::array<uint64_t, kSweptRows / 64> right{};
    for (size_t i = 0; i < right.size(); ++i) {
      const uint64_t here = bins_between(Tag{}, &places[64 * i], test.place, test.place);
      right[i] = here & ~bins_among(Tag{}, &ranks[64 * i], left_ranks, here);
    }
    for (size_t i = 0; i < right.size(); ++i) {
      for (uint64_t rest = right[i]; rest != 0; rest &= rest - 1) {
        places[64 * i + std::countr_zero(rest)] = static_cast<Cell>(test.right_place);
      }
    }
    vectors_ = std::bit_cast<decltype(vectors_)>(places);
  }

 private:
  static constexpr size_t kBytes = Tag::value == Isa::kPortable ? 16 : 32;
  using Signed = std::make_signed_t<Cell>;
  using Vector [[gnu::vector_size(kBytes)]] = Signed;
  using Wrapping [[gnu::vector_size(kBytes)]] = Cell;
  struct Holder {
    Vector lanes;
  };

  std::array<Holder, sizeof(Block<Cell>) / kBytes> vectors_;
};

template <class Cell, class Tag>
Block<Cell> sweep_tree(const TreeTests& tree, std::span<const Block<Cell>> ranks) {
  Places<Cell, Tag> places(tree.tests.empty() ? 0 : tree.tests.front().place);
  for (const Test& test : tree.tests) {
    if (test.categorical) {
      places.test_categories(test, &tree.left_ranks[test.first_byte], ranks[test.plane]);
    } else {
      places.test_numbers(test, ranks[test.plane]);
    }
  }
  return places.cells();
}

}  // namespace

SweepPlan::SweepPlan(const Forest& forest, std::span<const Tree> trees) : plane_of_key_(2 * forest.inputs.size()) {
  std::vector<std::vector<double>> thresholds(plane_of_key_.size());
  for (const Tree& tree : trees) {
    top_cell_ = std::max(top_cell_, tree.nodes.size());
    for (const Node& node : tree.nodes) thresholds[plane_key(node)].push_back(node.threshold);
  }
  parallel_for(thresholds.size(), [&](size_t key) {
    std::ranges::sort(thresholds[key]);
    thresholds[key].erase(std::unique(thresholds[key].begin(), thresholds[key].end()), thresholds[key].end());
  });
  for (size_t key = 0; key < thresholds.size(); ++key) {
    if (!thresholds[key].empty()) add_plane(key, forest.inputs[key / 2], std::move(thresholds[key]));
  }
  trees_.resize(fits<uint16_t>() ? trees.size() : 0);
  parallel_for(trees_.size(), [&](size_t t) { trees_[t] = tests_of(trees[t]); });
}

void SweepPlan::add_plane(size_t key, const Input& input, std::vector<double> thresholds) {
  const bool categorical = input.kind != InputKind::kNumber;
  const size_t categories = input.words ? input.words->size() : input.categories.size();
  const size_t top_rank = categorical ? categories : thresholds.size() + 1;
  top_cell_ = std::max(top_cell_, top_rank);
  thresholds.resize(std::bit_ceil(thresholds.size() + 1) - 1, kInfinity);
  plane_of_key_[key] = static_cast<uint32_t>(planes_.size());
  planes_.push_back({key / 2, key % 2 == 1, categorical, top_rank, std::move(thresholds)});
}

TreeTests SweepPlan::tests_of(const Tree& tree) const {
  TreeTests result{std::vector<Test>(tree.nodes.size())};
  const auto place_of = [&](int32_t child) {
    return child < 0 ? static_cast<uint16_t>(~child) : result.tests[child].place;
  };
  for (size_t i = tree.nodes.size(); i-- > 0;) {
    const Node& node = tree.nodes[i];
    const uint32_t plane = plane_of_key_[plane_key(node)];
    const std::vector<double>& thresholds = planes_[plane].thresholds;
    const uint32_t below = count_below(thresholds.data(), static_cast<uint32_t>(thresholds.size()), node.threshold);
    result.tests[i] = {.plane = plane,
                       .first_byte = static_cast<uint32_t>(result.left_ranks.size()),
                       .place = place_of(node.left),
                       .right_place = place_of(node.right),
                       .last_left = static_cast<uint16_t>(below + 1),
                       .missing_right = !goes_left(node, tree.category_words.data(), kMissing),
                       .categorical = node.words != 0};
    if (node.words != 0) append_left_ranks(tree, node, planes_[plane].top_rank, result.left_ranks);
  }
  return result;
}

template <class Cell>
void SweepPlan::sweep(const InputReader& reader, std::span<const uint32_t> rows, const FoundLeaves& found) const {
  const size_t task_rows = rows.size() < kTaskRows * thread_count() ? kSweptRows : kTaskRows;
  parallel_ranges(rows.size(), task_rows, [&](size_t begin, size_t end) {
    std::vector<Block<Cell>> ranks(planes_.size());
    for (size_t first = begin; first < end; first += kSweptRows) {
      const size_t count = std::min(kSweptRows, end - first);
      with_simd([&]<class Tag>(Tag /*isa*/) {
        for (size_t p = 0; p < planes_.size(); ++p) {
          Block<double> values;
          std::fill(values.begin() + count, values.end(), kMissing);
          reader.read(planes_[p].input, rows.subspan(first, count), values.data());
          planes_[p].categorical ? rank_categories(values, ranks[p]) : rank_numbers(planes_[p], values, ranks[p]);
        }
        for (size_t t = 0; t < trees_.size(); ++t) {
          Block<int32_t> leaves;
          std::ranges::copy(sweep_tree<Cell, Tag>(trees_[t], ranks), leaves.begin());
          found({t, 1, first, count, leaves.data()});
        }
      });
    }
  });
}

void SweepPlan::route(const InputReader& reader, std::span<const uint32_t> rows, const FoundLeaves& found) const {
  fits<uint8_t>() ? sweep<uint8_t>(reader, rows, found) : sweep<uint16_t>(reader, rows, found);
}

}  // namespace foldboost::cpu
