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

std::shared_ptr<Backend> backend_holding(const RowSet& set) {
  return open_device("cuda:" + std::to_string(device_of(set.columns))).backend;
}

RowSet on_host(RowSet set) {
  if (device_of(set.columns) == kHost) return set;
  const auto backend = backend_holding(set);
  for (Column& column : set.columns) column = backend->download(column);
  return set;
}

Forest cut(const Forest& forest, Rounds rounds) {
  const std::span<const Tree> trees = rounds.trees(forest);
  Forest part{forest.loss, forest.base_scores, forest.inputs, {trees.begin(), trees.end()}};
  for (size_t k = 0; k < part.outputs(); ++k) part.base_scores[k] = rounds.base_score(forest, k);
  return part;
}

/// Rows are scored where they are: the CPU takes less time than a copy to the GPU would.
auto predict(const Forest& forest, const Table& table, size_t first, size_t count, int threads, bool raw) {
  return to_numpy(unlocked(threads, [&] {
    const RowSet set = row_set(table, {});
    std::vector<double> scores = device_of(set.columns) == kHost
                                     ? cpu::predict(forest, set, {first, count})
                                     : backend_holding(set)->predict(cut(forest, {first, count}), set);
    if (!raw) apply_link(forest.loss, scores);
    return scores;
  }));
}

auto leaves(const Forest& forest, const Table& table, size_t first, size_t count, int threads) {
  return to_numpy(
      unlocked(threads, [&] { return cpu::predict_leaves(forest, on_host(row_set(table, {})), {first, count}); }));
}

auto shap(const Forest& forest, const Table& table, size_t first, size_t count, int threads) {
  return to_numpy(unlocked(threads, [&] {
    const RowSet set = on_host(row_set(table, {}));
    return shap_values(forest, set.columns, set.rows, {first, count});
  }));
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
      .def_prop_ro("names", input_names)
      .def_prop_ro("objective", [](const Forest& forest) { return objective_name(forest.loss.objective); })
      .def("predict", predict)
      .def("leaves", leaves)
      .def("shap", shap)
      .def("importance",
           [](const Forest& forest, size_t count) {
             Importance found = importance(forest, {0, count});
             return std::pair(to_numpy(std::move(found.gain)), to_numpy(std::move(found.splits)));
           })
      .def("cut", [](const Forest& forest, size_t first, size_t count) { return cut(forest, {first, count}); })
      .def_static("joined", joined, nb::call_guard<nb::gil_scoped_release>())
      .def("to_lightgbm",
           [](const Forest& forest) {
             LightGbmExport exported = unlocked(0, [&] { return to_lightgbm(forest, kLightGbmCodeLimit); });
             return std::pair(std::move(exported.model), std::move(exported.maps));
           })
      .def_static("from_lightgbm",
                  [](const nb::bytes& bytes) {
                    const std::string_view text(bytes.c_str(), bytes.size());
                    return unlocked(0, [&] { return from_lightgbm(text); });
                  })
      .def("__getstate__", pickled)
      .def("__setstate__", unpickle);
}

}  // namespace foldboost::python
