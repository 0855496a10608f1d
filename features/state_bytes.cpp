// A Fitted as bytes: the program's text and what it was compiled against, then the stored columns in the order of
// their nodes. Reading compiles the program again, so a change in how nodes are numbered needs a new model version.
#include <algorithm>

#include "base/bytes.hpp"
#include "base/error.hpp"
#include "features/state.hpp"

namespace foldboost::features {
namespace {

// Most stored values are small counts, missing, or exact as floats. So a cell's first byte is either its value or says
// what follows.
enum Tag : uint8_t { kAbsent = 251, kShort, kFloat, kLong, kDouble };

void put_whole(ByteWriter& out, int64_t value) {
  if (absent(value)) {
    out.put(kAbsent);
  } else if (value >= 0 && value < kAbsent) {
    out.put(static_cast<uint8_t>(value));
  } else if (value == static_cast<int32_t>(value)) {
    out.put(kShort);
    out.put(static_cast<int32_t>(value));
  } else {
    out.put(kLong);
    out.put(value);
  }
}

void put_real(ByteWriter& out, double value) {
  if (is_missing(value)) {
    out.put(kAbsent);
  } else if (!std::signbit(value) && value < static_cast<double>(kAbsent) && value == std::floor(value)) {
    out.put(static_cast<uint8_t>(value));
  } else if (value == static_cast<float>(value)) {
    out.put(kFloat);
    out.put(static_cast<float>(value));
  } else {
    out.put(kDouble);
    out.put(value);
  }
}

template <class Cell>
Column get_cells(ByteReader& in, size_t rows) {
  constexpr bool kWhole = std::is_integral_v<Cell>;
  std::vector<Cell> cells(rows);
  for (Cell& cell : cells) {
    const auto tag = in.get<uint8_t>();
    if (tag <= kAbsent) {
      cell = tag == kAbsent ? missing_cell<Cell>() : tag;
    } else if (tag == (kWhole ? kShort : kFloat)) {
      cell = in.get<std::conditional_t<kWhole, int32_t, float>>();
    } else {
      require_intact(tag == (kWhole ? kLong : kDouble), "a feature's cell is of the wrong type");
      cell = in.get<Cell>();
    }
  }
  return make_column("", std::move(cells));
}

void put_column(ByteWriter& out, const Column& column) {
  out.put(column.view.is_integer());
  out.put_count(column.rows);
  for (size_t row = 0; row < column.rows; ++row) {
    column.view.is_integer() ? put_whole(out, whole_at(column.view, row)) : put_real(out, column.view[row]);
  }
  if (column.is_text()) out.put_texts(*column.dictionary);
}

Column get_column(ByteReader& in, bool is_text, std::optional<size_t>& rows) {
  const bool whole = in.get_bool();
  const size_t count = in.get_count(1);
  require_intact(count == rows.value_or(count) && count <= kMostRows, "a feature's columns differ in length");
  rows = count;
  Column column = whole ? get_cells<int64_t>(in, count) : get_cells<double>(in, count);
  if (!is_text) return column;
  column.dictionary = std::make_shared<const Dictionary>(in.get_texts());
  const Dictionary& words = *column.dictionary;
  require_intact(whole && std::ranges::adjacent_find(words, std::greater_equal()) == words.end(),
                 "a feature's words are out of order");
  for (size_t row = 0; row < count; ++row) {
    const int64_t index = whole_at(column.view, row);
    require_intact(absent(index) || (index >= 0 && index < std::ssize(words)), "a feature's word is not in its list");
  }
  return column;
}

void put_tables(ByteWriter& out, const Tables& tables) {
  for (const auto& [id, columns] : tables) {
    for (const Column& column : columns) put_column(out, column);
  }
}

Tables get_tables(ByteReader& in, const Graph& graph, std::span<const NodeId> aggregates) {
  Tables tables;
  for (const NodeId id : aggregates) tables[id] = tables[graph.nodes[id].arguments.front()] = {};
  std::map<NodeId, std::optional<size_t>> rows;
  for (auto& [id, columns] : tables) {
    const Node& node = graph.nodes[id];
    const bool is_keys = node.step == Step::kSeen;
    for (const NodeId source : is_keys ? graph.needs(id, Mode::kApply) : std::span(&id, 1)) {
      columns.push_back(
          get_column(in, graph.nodes[source].type == Type::kText, rows[is_keys ? id : node.arguments.front()]));
    }
  }
  return tables;
}

void put_fields(ByteWriter& out, std::span<const Field> fields) {
  out.put_count(fields.size());
  for (const Field& field : fields) {
    out.put_text(field.name);
    out.put(field.is_text);
  }
}

std::vector<Field> get_fields(ByteReader& in) {
  std::vector<Field> fields(in.get_count(sizeof(uint64_t)));
  for (Field& field : fields) field = {in.get_text(), in.get_bool()};
  return fields;
}

Program get_program(ByteReader& in) {
  const std::string text = in.get_text();
  const Roles roles{in.get_text(), in.get_text()};
  Table schema;
  const auto no_words = std::make_shared<const Dictionary>();
  for (const Field& field : get_fields(in)) {
    schema.columns.push_back({.name = field.name, .dictionary = field.is_text ? no_words : nullptr});
  }
  return {text, schema, roles, "the model's feature program"};
}

/// A bit for each row of the history.
std::vector<uint8_t> row_bits(const Rows& rows) {
  std::vector<uint8_t> bits(rows.empty() ? 0 : rows.back() / 8 + 1);
  for (const uint32_t row : rows) bits[row / 8] |= 1U << row % 8;
  return bits;
}

Rows get_rows(ByteReader& in, size_t limit) {
  const auto bits = in.get_array<uint8_t>();
  Rows rows;
  for (size_t row = 0; row < bits.size() * 8; ++row) {
    if ((bits[row / 8] >> row % 8 & 1) == 0) continue;
    require_intact(row < limit, "a fold has a row that the history lacks");
    rows.push_back(static_cast<uint32_t>(row));
  }
  return rows;
}

}  // namespace

std::string Fitted::to_bytes() const {
  const Graph& graph = program().graph();
  ByteWriter out;
  for (const std::string& text : {graph.text, graph.roles.target, graph.roles.time}) out.put_text(text);
  put_fields(out, graph.schema);
  put_tables(out, state_->shared);
  for (const Column& column : state_->history.table.columns) put_column(out, column);
  put_fields(out, state_->history.identity);
  out.put_array(state_->history.marks);
  out.put_count(folds());
  for (const auto& fold : state_->folds) {
    put_tables(out, fold->tables);
    out.put_array(row_bits(fold->train));
  }
  return out.take();
}

Fitted Fitted::from_bytes(std::string_view bytes) {
  ByteReader in(bytes);
  State state{get_program(in)};
  const Graph& graph = state.program.graph();
  const Needs needs = needs_of(graph);
  state.shared = get_tables(in, graph, needs.shared_aggregates);
  History& history = state.history;
  std::optional<size_t> rows;
  for (const Field& field : needs.history) {
    history.table.columns.push_back(get_column(in, field.is_text, rows));
    history.table.columns.back().name = field.name;
  }
  history.identity = get_fields(in);
  history.marks = in.get_array<uint64_t>();
  require_intact(history.marks.size() == history.table.rows(), "a feature's columns differ in length");
  state.folds.resize(in.get_count(sizeof(uint64_t)));
  for (auto& fold : state.folds) {
    fold = std::make_shared<const FoldState>(
        FoldState{get_tables(in, graph, needs.fold_aggregates), get_rows(in, history.table.rows())});
  }
  in.expect_end();
  return Fitted(std::make_shared<const State>(std::move(state)));
}

}  // namespace foldboost::features
