#include <nanobind/stl/variant.h>

#include "base/error.hpp"
#include "cpu/predict.hpp"
#include "jobs/device.hpp"
#include "model/categories.hpp"
#include "model/forest_bytes.hpp"
#include "model/importance.hpp"
#include "model/lightgbm.hpp"
#include "model/shap.hpp"
#include "python/bindings.hpp"

namespace foldboost::python {
namespace {

using namespace nb::literals;

constexpr uint32_t kLightGbmCodeLimit = 1U << 31;
constexpr uint32_t kPickleVersion = 1;

/// A table, or a host matrix, whose columns need no objects of their own.
using Cells = std::variant<const Table*, AnyArray>;

/// Null for the host.
std::shared_ptr<Backend> backend_holding(const Cells& cells) {
  const int device = std::holds_alternative<AnyArray>(cells) ? kHost : device_of(std::get<0>(cells)->columns);
  return device == kHost ? nullptr : open_device("cuda:" + std::to_string(device)).backend;
}

/// Returns work(reader, rows), with the cells on the host.
template <class Work>
auto with_reader(const Forest& forest, const Cells& cells, const Work& work) {
  if (const auto* array = std::get_if<AnyArray>(&cells)) {
    const ArrayColumns columns(*array);
    if (columns.device != kHost || columns.count != forest.inputs.size()) {
      throw InputError("the array does not suit the model");
    }
    return work(InputReader(forest, columns.views, columns.rows), all_rows(columns.rows));
  }
  const Table& table = *std::get<0>(cells);
  std::vector<Column> downloaded;
  if (const auto backend = backend_holding(cells)) {
    for (const Column& column : table.columns) downloaded.push_back(backend->download(column));
  }
  return work(InputReader(forest, downloaded.empty() ? table.columns : downloaded, table.rows()),
              all_rows(table.rows()));
}

Forest cut(const Forest& forest, Rounds rounds) {
  const std::span<const Tree> trees = rounds.trees(forest);
  Forest part{forest.loss, forest.base_scores, forest.inputs, {trees.begin(), trees.end()}};
  for (size_t k = 0; k < part.outputs(); ++k) part.base_scores[k] = rounds.base_score(forest, k);
  return part;
}

/// Rows are scored where they are: the CPU takes less time than a copy to the GPU would.
auto predict(const cpu::Predictor& predictor, const Cells& cells, int threads, bool raw) {
  return to_numpy(unlocked(threads, [&] {
    const Forest& forest = predictor.forest();
    const auto backend = backend_holding(cells);
    std::vector<double> scores =
        backend ? backend->predict(cut(forest, predictor.rounds()), row_set(*std::get<0>(cells), {}))
                : with_reader(forest, cells, [&](const auto&... rows) { return predictor.scores(rows...); });
    if (!raw) apply_link(forest.loss, scores);
    return scores;
  }));
}

auto leaves(const cpu::Predictor& predictor, const Cells& cells, int threads) {
  const auto find = [&](const auto&... rows) { return predictor.leaves(rows...); };
  return to_numpy(unlocked(threads, [&] { return with_reader(predictor.forest(), cells, find); }));
}

auto shap(const cpu::Predictor& predictor, const Cells& cells, int threads) {
  const auto explain = [&](const auto&... rows) {
    return shap_values(predictor.forest(), rows..., predictor.rounds());
  };
  return to_numpy(unlocked(threads, [&] { return with_reader(predictor.forest(), cells, explain); }));
}

Forest joined(const std::vector<const Forest*>& parts) {
  Forest whole = *parts.at(0);
  for (const Forest* part : std::span(parts).subspan(1)) whole = continued(std::move(whole), *part);
  return whole;
}

nb::bytes pickled(const Forest& forest) {
  ByteWriter writer;
  writer.put(kPickleVersion);
  write_forest(writer, forest);
  return nb::bytes(writer.bytes().data(), writer.bytes().size());
}

void unpickle(Forest& forest, const nb::bytes& bytes) {
  ByteReader reader({bytes.c_str(), bytes.size()});
  if (reader.get<uint32_t>() != kPickleVersion) throw InputError("the model was pickled by another version");
  Forest loaded = read_forest(reader);
  reader.expect_end();
  new (&forest) Forest(std::move(loaded));
}

std::vector<std::string> input_names(const Forest& forest) {
  std::vector<std::string> names;
  names.reserve(forest.inputs.size());
  for (const Input& input : forest.inputs) names.push_back(input.name);
  return names;
}

}  // namespace

void bind_forest(nb::module_& module) {
  nb::class_<Forest>(module, "Forest")
      .def_prop_ro("outputs", &Forest::outputs)
      .def_prop_ro("rounds", &Forest::rounds)
      .def_prop_ro("width", [](const Forest& forest) { return forest.inputs.size(); })
      .def_prop_ro("names", input_names)
      .def_prop_ro("objective", [](const Forest& forest) { return objective_name(forest.loss.objective); })
      .def("importance",
           [](const Forest& forest, size_t count) {
             Importance found = importance(forest, {0, count});
             return std::pair(to_numpy(std::move(found.gain)), to_numpy(std::move(found.splits)));
           })
      .def("cut", [](const Forest& forest, size_t first, size_t count) { return cut(forest, {first, count}); })
      .def_static("joined", joined, nb::call_guard<nb::gil_scoped_release>())
      .def("to_lightgbm",
           [](const Forest& forest) { return unlocked(0, [&] { return to_lightgbm(forest, kLightGbmCodeLimit); }); })
      .def("lightgbm_maps", [](const Forest& forest) { return lightgbm_maps(forest, kLightGbmCodeLimit); })
      .def_static("from_lightgbm",
                  [](const nb::bytes& bytes) {
                    const std::string_view text(bytes.c_str(), bytes.size());
                    return unlocked(0, [&] { return from_lightgbm(text); });
                  })
      .def("__getstate__", pickled)
      .def("__setstate__", unpickle);

  nb::class_<cpu::Predictor>(module, "Predictor")
      .def(
          "__init__",
          [](cpu::Predictor* predictor, const Forest& forest, size_t first, size_t count) {
            new (predictor) cpu::Predictor(forest, {first, count});
          },
          nb::keep_alive<1, 2>())
      .def("predict", predict)
      .def("leaves", leaves)
      .def("shap", shap);
}

}  // namespace foldboost::python
