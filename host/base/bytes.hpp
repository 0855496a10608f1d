// The encoding of model files: little-endian numbers with no padding, and a 64-bit count before each array or text.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace foldboost {

static_assert(std::endian::native == std::endian::little);

/// A type of which every bit pattern is a value.
template <class T>
concept PlainNumber = std::is_arithmetic_v<T> && !std::is_same_v<T, bool>;

class ByteWriter {
 public:
  template <class T>
    requires std::is_arithmetic_v<T> || std::is_enum_v<T>
  void put(T value) {
    append(&value, sizeof value);
  }

  void put_count(size_t count) { put<uint64_t>(count); }

  template <PlainNumber T>
  void put_array(std::span<const T> values) {
    put_count(values.size());
    append(values.data(), values.size_bytes());
  }

  template <PlainNumber T, class Allocator>
  void put_array(const std::vector<T, Allocator>& values) {
    put_array(std::span<const T>(values));
  }

  void put_text(std::string_view text) { put_array(std::span(text)); }
  void put_texts(std::span<const std::string> texts);

  const std::string& bytes() const { return bytes_; }
  std::string take() { return std::move(bytes_); }

 private:
  void append(const void* data, size_t size) { bytes_.append(static_cast<const char*>(data), size); }

  std::string bytes_;
};

/// Throws an InputError that says that the model is damaged, and how, unless `intact`.
void require_intact(bool intact, std::string_view fault);

/// Reads what a ByteWriter wrote. Bytes that do not fit are an InputError, and no count can exceed the bytes left.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  template <PlainNumber T>
  T get() {
    T value;
    const std::string_view bytes = get_bytes(sizeof value);
    std::memcpy(&value, bytes.data(), bytes.size());
    return value;
  }

  /// An enumerator from 0 to `last`.
  template <class Enum>
  Enum get_enum(Enum last) {
    using Number = std::make_unsigned_t<std::underlying_type_t<Enum>>;
    const auto value = get<Number>();
    require_intact(value <= static_cast<Number>(last), "a code is out of range");
    return static_cast<Enum>(value);
  }

  bool get_bool();

  /// A count of items, each of which takes at least `least_bytes` of what follows.
  size_t get_count(size_t least_bytes);

  template <PlainNumber T>
  std::vector<T> get_array() {
    std::vector<T> values(get_count(sizeof(T)));
    const std::string_view bytes = get_bytes(values.size() * sizeof(T));
    if (!bytes.empty()) std::memcpy(values.data(), bytes.data(), bytes.size());
    return values;
  }

  std::string get_text() { return std::string(get_bytes(get_count(1))); }
  std::vector<std::string> get_texts();
  std::string_view get_bytes(size_t size);

  void expect_end() const { require_intact(rest_.empty(), "there are bytes after its end"); }

 private:
  std::string_view rest_;
};

}  // namespace foldboost
