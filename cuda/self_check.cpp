#include "cuda/self_check.hpp"

#include <fmt/format.h>

#include "base/parallel.hpp"
#include "core/random.hpp"
#include "cuda/error.hpp"
#include "model/forest_bytes.hpp"
#include "train/batch.hpp"

namespace foldboost::gpu {
namespace {

constexpr uint32_t kRows = 600;
constexpr uint32_t kFlags = 30;  // One too many for a tile, so they are bundled.

struct TinyTable {
  RowSet set;
  Targets targets;
};

/// A number with gaps, a whole number, a category and flags. The first four columns bear on the label.
TinyTable tiny_table() {
  std::vector<double> amounts(kRows);
  std::vector<int16_t> counts(kRows);
  std::vector<int8_t> kinds(kRows);
  std::vector flags(kFlags, std::vector<int8_t>(kRows));
  Targets targets;
  for (uint32_t row = 0; row < kRows; ++row) {
    const auto below = [row](uint64_t key, uint32_t count) { return draw_below(draw(derive(0, key), row), count); };
    const uint32_t amount = below(0, 100);
    amounts[row] = amount % 7 == 0 ? kMissing : amount / 3.0;
    counts[row] = static_cast<int16_t>(below(1, 40));
    kinds[row] = static_cast<int8_t>(below(2, 6));
    for (uint32_t i = 0; i < kFlags; ++i) flags[i][row] = static_cast<int8_t>(below(4 + i, 2));
    const uint32_t signal = amount + counts[row] + (kinds[row] % 2 + flags[0][row]) * 60 + below(3, 50);
    targets.labels.push_back(signal > 170 ? 1 : 0);
  }
  std::vector columns{make_column("amount", amounts), make_column("count", counts), make_column("kind", kinds)};
  for (uint32_t i = 0; i < kFlags; ++i) columns.push_back(make_column(fmt::format("flag {}", i), flags[i]));
  return {{columns, all_rows(kRows)}, targets};
}

/// The forest, its AUC after each round, and its predictions.
std::string outcome(Backend& backend, const TinyTable& table) {
  const Params params = parse_params({{"objective", "binary"},
                                      {"metric", "auc"},
                                      {"num_iterations", "2"},
                                      {"num_leaves", "5"},
                                      {"bagging_fraction", "0.8"},
                                      {"min_data_per_group", "10"}});
  BinRequest request{{table.set}, {false, false, true}, params.bins};
  request.categorical.resize(table.set.columns.size());
  Batch batch(backend, {{backend.bin({&request, 1}).front(), {table.targets}, params, true}});
  batch.advance(params.stop.num_iterations);
  const FitResult result = batch.take_result(0);
  ByteWriter writer;
  write_forest(writer, result.forest);
  writer.put_array(result.curves.front());
  writer.put_array(backend.predict(result.forest, table.set));
  return writer.take();
}

}  // namespace

void check_against_cpu(Backend& backend, Backend& cpu) {
  const ThreadScope one_thread(1);
  const TinyTable table = tiny_table();
  if (outcome(backend, table) != outcome(cpu, table)) {
    throw CudaError(
        fmt::format("{} failed a self-check: a tiny model trained on it differs from the CPU's, so it is not used. The "
                    "device 'cpu' gives the right models; please report this with the card and the driver's version",
                    backend.description()));
  }
}

}  // namespace foldboost::gpu
