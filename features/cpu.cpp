// The primitives on the CPU.
#include <numeric>

#include "base/buffer.hpp"
#include "base/parallel.hpp"
#include "features/compute/operations.hpp"
#include "features/features.hpp"

namespace foldboost::features {
namespace {

constexpr size_t kCellsPerTask = 32768;
constexpr int kMostDigitBits = 11;  // The counters, and a cache line for each, then fit in the L2 cache.

class CpuCompute final : public Operations<CpuCompute> {
 public:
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

  template <class T>
  static std::vector<T> to_host(const Array<T>& array) {
    return {array.data, array.data + array.size};
  }

  static void exclusive_sum(const Indices& values) {
    std::exclusive_scan(values.data, values.data + values.size, values.data, 0U);
  }

  Sorted sort(const Array<uint64_t>& words, int bits) {
    Sorted sorted{words, new_array<uint32_t>(*this, words.size)};
    for_each(words.size, [order = sorted.order.data](size_t i) { order[i] = static_cast<uint32_t>(i); });
    Sorted spare{new_array<uint64_t>(*this, words.size), new_array<uint32_t>(*this, words.size)};
    const int digit_bits = bits == 0 ? 0 : ceil_div(bits, ceil_div(bits, kMostDigitBits));
    for (int shift = 0; shift < bits; shift += digit_bits) {
      sort_by_digit(sorted, spare, shift, digit_bits);
      std::swap(sorted, spare);
    }
    return sorted;
  }

 private:
  /// With its own copy of the body, the compiler knows that no store changes what the body captured.
  template <class Body>
  [[gnu::flatten]] static void run(const Body body, size_t begin, size_t end) {
    for (size_t i = begin; i < end; ++i) body(i);
  }

  static void sort_by_digit(const Sorted& from, const Sorted& to, int shift, int digit_bits) {
    const size_t size = from.words.size;
    const size_t digits = size_t{1} << digit_bits;
    const size_t grain = greater(kCellsPerTask, ceil_div(size, static_cast<size_t>(thread_count())));
    const size_t tasks = ceil_div(size, grain);
    const auto digit = [shift, digits](uint64_t word) { return word >> shift & (digits - 1); };
    std::vector<uint32_t> places(tasks * digits);
    parallel_ranges(size, grain, [&](size_t begin, size_t end) {
      uint32_t* counts = &places[begin / grain * digits];
      for (size_t i = begin; i < end; ++i) ++counts[digit(from.words.data[i])];
    });
    uint32_t next = 0;
    for (size_t value = 0; value < digits; ++value) {
      for (size_t task = 0; task < tasks; ++task) next += std::exchange(places[task * digits + value], next);
    }
    parallel_ranges(size, grain, [&](size_t begin, size_t end) {
      const auto move = [digit, place = &places[begin / grain * digits], words = from.words.data,
                         order = from.order.data, new_words = to.words.data, new_order = to.order.data](size_t i) {
        const uint32_t at = place[digit(words[i])]++;
        new_words[at] = words[i];
        new_order[at] = order[i];
      };
      run(move, begin, end);
    });
  }
};

}  // namespace

std::shared_ptr<Compute> cpu_compute() { return std::make_shared<CpuCompute>(); }

}  // namespace foldboost::features
