// The model file. docs/model-format.md gives its layout; any change to that needs a new kVersion.
#include "jobs/model.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <unordered_map>

#include "base/bytes.hpp"
#include "base/error.hpp"
#include "base/parallel.hpp"
#include "base/read_file.hpp"
#include "jobs/run.hpp"
#include "jobs/tables.hpp"
#include "model/forest_bytes.hpp"

namespace foldboost {
namespace {

/// As in PNG, the first byte and the line ends show a file that was copied as text.
constexpr std::string_view kMagic =
    "\x89"
    "FBM\r\n\x1a\n";
constexpr uint32_t kVersion = 1;
constexpr size_t kMostBytes = size_t{64} << 30;
constexpr size_t kCountBytes = sizeof(uint64_t);
constexpr size_t kChecksumBytes = sizeof(uint64_t);

std::string description_bytes(const Model& model) {
  ByteWriter writer;
  writer.put_text(model.target);
  writer.put_texts(model.classes);
  writer.put_text(model.id);
  writer.put_text(model.extra_flag);
  writer.put_count(model.join_keys.size());
  for (const Names& keys : model.join_keys) writer.put_texts(keys);
  writer.put_count(model.schema.size());
  for (const Column& field : model.schema) {
    writer.put_text(field.name);
    writer.put(field.is_text());
    if (field.is_text()) writer.put_texts(*field.dictionary);
  }
  writer.put_count(model.params.size());
  for (const auto& [name, value] : model.params) {
    writer.put_text(name);
    writer.put_text(value);
  }
  std::vector<int32_t> numbers(model.folds.size());
  std::ranges::transform(model.folds, numbers.begin(), &FoldModel::number);
  writer.put_array(numbers);
  return writer.take();
}

Model read_description(std::string_view bytes) {
  ByteReader reader(bytes);
  Model model{reader.get_text(), reader.get_texts(), reader.get_text()};
  model.extra_flag = reader.get_text();
  for (size_t left = reader.get_count(kCountBytes); left > 0; --left) model.join_keys.push_back(reader.get_texts());
  for (size_t left = reader.get_count(kCountBytes); left > 0; --left) {
    Column& field = model.schema.emplace_back(Column{.name = reader.get_text()});
    if (!reader.get_bool()) continue;
    field.dictionary = std::make_shared<const Dictionary>(reader.get_texts());
    require_intact(std::ranges::adjacent_find(*field.dictionary, std::greater_equal()) == field.dictionary->end(),
                   "a column's words are out of order");
  }
  for (size_t left = reader.get_count(kCountBytes); left > 0; --left) {
    std::string name = reader.get_text();
    model.params.emplace_back(std::move(name), reader.get_text());
  }
  for (const int32_t number : reader.get_array<int32_t>()) {
    require_intact(model.folds.empty() || model.folds.back().number < number, "its folds are out of order");
    model.folds.push_back({number});
  }
  reader.expect_end();
  return model;
}

/// The sections between the version and the checksum.
std::vector<std::string_view> read_sections(std::string_view bytes) {
  if (!bytes.starts_with(kMagic.substr(0, 4)))
    throw InputError("this is not a foldboost model, or its start is damaged");
  ByteReader reader(bytes);
  require_intact(reader.get_bytes(kMagic.size()) == kMagic, "its line ends were changed, as by a copy in text mode");
  if (const auto version = reader.get<uint32_t>(); version != kVersion) {
    throw InputError("the model has format version {}, and this foldboost reads version {}; it is newer, or damaged",
                     version, kVersion);
  }
  const std::string_view summed = bytes.substr(0, bytes.size() - kChecksumBytes);
  require_intact(ByteReader(bytes.substr(summed.size())).get<uint64_t>() == XXH3_64bits(summed.data(), summed.size()),
                 "its checksum is wrong, so it was cut short or altered");

  std::vector<std::string_view> sections(reader.get_count(kCountBytes));
  for (std::string_view& section : sections) section = reader.get_bytes(reader.get_count(1));
  reader.get_bytes(kChecksumBytes);
  reader.expect_end();
  return sections;
}

void read_forests(Model& model, std::span<const std::string_view> sections) {
  require_intact(!model.folds.empty() && !sections.empty() && sections.size() % model.folds.size() == 0,
                 "its forests do not match its folds");
  const size_t seeds = sections.size() / model.folds.size();
  // Every forest takes at least this much, so a file of empty sections cannot ask for much memory.
  for (const std::string_view section : sections)
    require_intact(section.size() >= sizeof(LossSettings), "a forest is cut short");
  for (FoldModel& fold : model.folds) fold.forests.resize(seeds);
  parallel_for(sections.size(), [&](size_t i) {
    ByteReader reader(sections[i]);
    model.folds[i / seeds].forests[i % seeds] = read_forest(reader);
    reader.expect_end();
  });
}

/// Checks that the parts fit together, so that prediction finds each input, and finds it of the right kind.
void check_model(const Model& model) {
  std::unordered_map<std::string_view, bool> is_text;
  const auto define = [&](std::string_view name, bool text) {
    require_intact(is_text.emplace(name, text).second, "two columns have one name");
  };
  const auto require_defined = [&](std::string_view name, bool text) {
    const auto found = is_text.find(name);
    require_intact(found != is_text.end() && found->second == text, "an input is not in its schema");
  };
  for (const Column& field : model.schema) define(field.name, holds_text(field));
  if (!model.extra_flag.empty()) define(model.extra_flag, false);
  if (model.features) {
    require_intact(model.features->folds() == model.folds.size(), "its features do not match its folds");
    for (const features::Field& input : model.features->program().inputs()) require_defined(input.name, input.is_text);
    for (const features::Field& output : model.features->program().outputs()) define(output.name, output.is_text);
  }

  const Forest& first = model.folds.front().forests.front();
  require_intact(first.outputs() == 1 || first.outputs() == model.classes.size(), "its classes do not match its trees");
  for (const FoldModel& fold : model.folds) {
    for (const Forest& forest : fold.forests) {
      require_intact(forest.outputs() == first.outputs() &&
                         std::ranges::equal(forest.inputs, first.inputs, {}, &Input::name, &Input::name),
                     "its forests differ in their inputs or outputs");
      for (const Input& input : forest.inputs) require_defined(input.name, input.kind == InputKind::kText);
    }
  }
}

}  // namespace

size_t Model::fold_index(int number) const {
  const auto found = std::ranges::find(folds, number, &FoldModel::number);
  if (found == folds.end()) throw InputError("the model has no fold {}; its folds are {}", number, fold_numbers());
  return found - folds.begin();
}

std::string Model::fold_numbers() const {
  std::string text;
  for (const FoldModel& fold : folds) text += fmt::format("{}{}", text.empty() ? "" : ", ", fold.number);
  return text;
}

void write_model(const Model& model, const Sink& sink) {
  const size_t seeds = model.folds.front().forests.size();
  std::vector<std::string> sections{description_bytes(model), model.features ? model.features->to_bytes() : ""};
  const size_t first_forest = sections.size();
  sections.resize(first_forest + model.folds.size() * seeds);
  parallel_for(sections.size() - first_forest, [&](size_t i) {
    ByteWriter writer;
    write_forest(writer, model.folds[i / seeds].forests[i % seeds]);
    sections[first_forest + i] = writer.take();
  });

  XXH3_state_t checksum;
  XXH3_64bits_reset(&checksum);
  const auto put = [&](std::string_view bytes) {
    XXH3_64bits_update(&checksum, bytes.data(), bytes.size());
    sink(bytes);
  };
  const auto put_number = [&](auto number) {
    ByteWriter writer;
    writer.put(number);
    put(writer.bytes());
  };
  put(kMagic);
  put_number(kVersion);
  put_number(uint64_t{sections.size()});
  for (const std::string& section : sections) {
    put_number(uint64_t{section.size()});
    put(section);
  }
  put_number(uint64_t{XXH3_64bits_digest(&checksum)});
}

std::string model_to_bytes(const Model& model) {
  std::string bytes;
  write_model(model, [&](std::string_view part) { bytes += part; });
  return bytes;
}

void save_model(const Model& model, const std::filesystem::path& path) {
  AtomicFiles files;
  files.write(path, [&](const Sink& sink) { write_model(model, sink); });
  files.commit();
}

Model model_from_bytes(std::string_view bytes) {
  const std::vector<std::string_view> sections = read_sections(bytes);
  require_intact(sections.size() > 2, "it has no trees");
  Model model = read_description(sections[0]);
  if (!sections[1].empty()) model.features = features::Fitted::from_bytes(sections[1]);
  read_forests(model, std::span(sections).subspan(2));
  check_model(model);
  return model;
}

Model load_model(const std::filesystem::path& path) {
  const std::filesystem::path file = std::filesystem::is_directory(path) ? path / kModelFile : path;
  const std::string bytes = read_file(file, kMostBytes);
  try {
    return model_from_bytes(bytes);
  } catch (const InputError& error) {
    throw InputError("{}: {}", file.string(), error.what());
  }
}

}  // namespace foldboost
