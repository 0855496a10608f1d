#include <array>
#include <bit>
#include <cerrno>
#include <cmath>
#include <limits>

#include "base/parallel.hpp"
#include "base/simd.hpp"
#include "data/arrow_import.hpp"

namespace foldboost {
namespace {

/// What one exported schema or array owns. A consumer may move a child out and release it later.
template <class Struct>
struct Holder {
  std::vector<Struct> parts;  // The children, or the dictionary.
  std::vector<Struct*> children;
  std::string name;
  Column column;
  std::vector<uint64_t> validity;
  std::vector<int32_t> integers;  // Indices of text, or offsets of its words.
  std::vector<int64_t> large_offsets;
  std::string characters;
  std::array<const void*, 3> buffers{};

  ~Holder() {
    for (Struct& part : parts) {
      if (part.release != nullptr) part.release(&part);
    }
  }

  void make_children(size_t count) {
    parts.resize(count);
    for (Struct& part : parts) children.push_back(&part);
  }
};

template <class Struct>
Struct owning(Struct value, std::unique_ptr<Holder<Struct>> holder) {
  value.n_children = static_cast<int64_t>(holder->children.size());
  value.children = holder->children.data();
  if (holder->children.empty() && !holder->parts.empty()) value.dictionary = holder->parts.data();
  value.private_data = holder.release();
  value.release = [](Struct* self) {
    delete static_cast<Holder<Struct>*>(self->private_data);
    self->release = nullptr;
  };
  return value;
}

bool needs_large_offsets(const Dictionary& words) {
  size_t bytes = 0;
  for (const std::string& word : words) bytes += word.size();
  return bytes > std::numeric_limits<int32_t>::max();
}

ArrowSchema field_schema(const char* format, const std::string& name, const char* word_format = nullptr) {
  auto holder = std::make_unique<Holder<ArrowSchema>>();
  holder->name = name;
  if (word_format != nullptr) holder->parts.push_back(field_schema(word_format, ""));
  const ArrowSchema schema{.format = format, .name = holder->name.c_str(), .flags = ARROW_FLAG_NULLABLE};
  return owning(schema, std::move(holder));
}

ArrowSchema table_schema(const Table& table) {
  static constexpr std::array kFormats = {"c", "s", "i", "l", "f", "g"};  // In the order of Storage.
  auto holder = std::make_unique<Holder<ArrowSchema>>();
  holder->make_children(table.columns.size());
  for (size_t i = 0; i < table.columns.size(); ++i) {
    const Column& column = table.columns[i];
    holder->parts[i] = column.is_text()
                           ? field_schema("i", column.name, needs_large_offsets(*column.dictionary) ? "U" : "u")
                           : field_schema(kFormats[static_cast<size_t>(column.view.storage)], column.name);
  }
  return owning(ArrowSchema{.format = "+s", .name = ""}, std::move(holder));
}

ArrowArray words_array(const Dictionary& words) {
  auto holder = std::make_unique<Holder<ArrowArray>>();
  const auto fill = [&]<class Offset>(std::vector<Offset>& offsets) {
    offsets.push_back(0);
    for (const std::string& word : words) offsets.push_back(static_cast<Offset>((holder->characters += word).size()));
    holder->buffers = {nullptr, offsets.data(), holder->characters.data()};
  };
  needs_large_offsets(words) ? fill(holder->large_offsets) : fill(holder->integers);
  const ArrowArray array{.length = std::ssize(words), .n_buffers = 3, .buffers = holder->buffers.data()};
  return owning(array, std::move(holder));
}

constexpr size_t kWordBits = 64;

/// Sets a bit for each cell that is not missing, a word at a time and with no branch, and counts the others.
template <class Cell>
int64_t mark_valid(const Cell* cells, size_t rows, uint64_t* words) {
  size_t valid = 0;
  for (size_t first = 0; first < rows; first += kWordBits) {
    uint64_t word = 0;
    for (size_t i = 0, count = std::min(kWordBits, rows - first); i < count; ++i) {
      const Cell cell = cells[first + i];
      const bool present = std::is_integral_v<Cell> ? cell != missing_cell<Cell>() : !std::isnan(cell);
      word |= uint64_t{present} << i;
    }
    words[first / kWordBits] = word;
    valid += std::popcount(word);
  }
  return static_cast<int64_t>(rows - valid);
}

ArrowArray column_array(const Column& column) {
  auto holder = std::make_unique<Holder<ArrowArray>>();
  holder->column = column.view.stride == 1 ? column : take(column, all_rows(column.rows));
  holder->validity.resize(ceil_div(column.rows, kWordBits));
  if (column.is_text()) {
    holder->integers.resize(column.rows);
    holder->parts.push_back(words_array(*column.dictionary));
  }
  ArrowArray array{.length = static_cast<int64_t>(column.rows), .n_buffers = 2, .buffers = holder->buffers.data()};
  holder->column.view.visit([&](const auto* cells) {
    array.null_count = with_simd([&](auto /*isa*/) { return mark_valid(cells, column.rows, holder->validity.data()); });
    for (size_t row = 0; row < holder->integers.size(); ++row) {
      if (!is_missing(cell_value(cells[row]))) holder->integers[row] = static_cast<int32_t>(cell_value(cells[row]));
    }
  });
  holder->buffers = {array.null_count > 0 ? holder->validity.data() : nullptr,
                     column.is_text() ? holder->integers.data() : holder->column.view.data};
  return owning(array, std::move(holder));
}

ArrowArray table_array(const Table& table) {
  auto holder = std::make_unique<Holder<ArrowArray>>();
  holder->make_children(table.columns.size());
  parallel_for(table.columns.size(), [&](size_t i) { holder->parts[i] = column_array(table.columns[i]); });
  const ArrowArray array{
      .length = static_cast<int64_t>(table.rows()), .n_buffers = 1, .buffers = holder->buffers.data()};
  return owning(array, std::move(holder));
}

struct Export {
  Table table;
  bool given = false;
};

/// No exception may cross the C interface, and only allocation can fail here.
template <class Step>
int run_step(ArrowArrayStream* stream, const Step& step) {
  try {
    step(*static_cast<Export*>(stream->private_data));
    return 0;
  } catch (const std::exception&) {
    return ENOMEM;
  }
}

}  // namespace

void export_arrow(Table table, ArrowArrayStream* stream) {
  stream->private_data = new Export{std::move(table)};
  stream->get_schema = [](ArrowArrayStream* self, ArrowSchema* out) {
    return run_step(self, [out](const Export& state) { *out = table_schema(state.table); });
  };
  stream->get_next = [](ArrowArrayStream* self, ArrowArray* out) {
    return run_step(self, [out](Export& state) {
      *out = std::exchange(state.given, true) ? ArrowArray{} : table_array(state.table);
    });
  };
  stream->get_last_error = [](ArrowArrayStream* /*self*/) { return "out of memory"; };
  stream->release = [](ArrowArrayStream* self) {
    delete static_cast<Export*>(self->private_data);
    self->release = nullptr;
  };
}

}  // namespace foldboost
