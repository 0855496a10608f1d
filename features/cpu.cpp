// The primitives on the CPU.
#include <bit>
#include <numeric>

#include "base/buffer.hpp"
#include "base/parallel.hpp"
#include "base/simd.hpp"
#include "base/sort.hpp"
#include "features/compute/operations.hpp"
#include "features/features.hpp"

namespace foldboost::features {
namespace {

constexpr size_t kCellsPerTask = 32768;

class CpuCompute final : public Operations<CpuCompute> {
 public:
  static constexpr size_t kBatch = 256;
  static constexpr size_t kLanes = kConvoy;

  int device() const override { return kHost; }
  Column upload(const Column& column) override { return column; }
  Column download(const Column& column) override { return column; }

  static std::shared_ptr<void> allocate(size_t bytes) {
    const auto buffer = std::make_shared<Buffer<std::byte>>(bytes);
    return {buffer, buffer->data()};
  }

  template <class Body>
  static void for_each(size_t count, const Body& body, size_t cost = 1) {
    parallel_ranges(count, ceil_div(kCellsPerTask, cost), [&body](size_t begin, size_t end) { run(body, begin, end); });
  }

  template <class Body>
  static void for_each_wide(size_t count, const Body& body, size_t cost) {
    parallel_ranges(count, ceil_div(kCellsPerTask, cost),
                    [&body](size_t begin, size_t end) { with_simd([&](auto /*isa*/) { run(body, begin, end); }); });
  }

  template <class T>
  static std::vector<T> to_host(const Array<T>& array) {
    return {array.data, array.data + array.size};
  }

  static void exclusive_sum(const Indices& values) {
    std::exclusive_scan(values.data, values.data + values.size, values.data, 0U);
  }

  /// A word's place goes with it as its lowest bits where there is room, which halves what a sort moves.
  Sorted sort(const Array<uint64_t>& words, int bits) {
    const Sorted sorted{words, new_array<uint32_t>(*this, words.size)};
    if (const auto shift = static_cast<int>(std::bit_width(words.size)); bits + shift <= kWordBits) {
      sort_as(
          sorted, words, [shift](uint64_t word, uint32_t place) { return word << shift | place; },
          [shift](uint64_t item) { return item >> shift; },
          [shift](uint64_t item) { return static_cast<uint32_t>(item & ((uint64_t{1} << shift) - 1)); });
    } else {
      using Pair = std::pair<uint64_t, uint32_t>;
      sort_as(
          sorted, new_array<Pair>(*this, words.size), [](uint64_t word, uint32_t place) { return Pair{word, place}; },
          [](const Pair& item) { return item.first; }, [](const Pair& item) { return item.second; });
    }
    return sorted;
  }

 private:
  /// With its own copy of the body, the compiler knows that no store changes what the body captured.
  template <class Body>
  [[gnu::flatten]] static void run(const Body body, size_t begin, size_t end) {
    for (size_t i = begin; i < end; ++i) body(i);
  }

  /// The items may lie where the words do.
  template <class Item, class Join, class WordOf, class PlaceOf>
  void sort_as(const Sorted& sorted, const Array<Item>& items, Join join, WordOf word_of, PlaceOf place_of) {
    for_each(items.size, [join, words = sorted.words.data, out = items.data](size_t i) {
      out[i] = join(words[i], static_cast<uint32_t>(i));
    });
    parallel_sort(std::span(items.data, items.size), new_array<Item>(*this, items.size).data, word_of);
    for_each(items.size, [=, words = sorted.words.data, order = sorted.order.data, in = items.data](size_t i) {
      order[i] = place_of(in[i]);
      words[i] = word_of(in[i]);
    });
  }
};

}  // namespace

std::shared_ptr<Compute> cpu_compute() { return std::make_shared<CpuCompute>(); }

}  // namespace foldboost::features
