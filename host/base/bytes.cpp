#include "base/bytes.hpp"

#include "base/error.hpp"

namespace foldboost {

void ByteWriter::put_texts(std::span<const std::string> texts) {
  put_count(texts.size());
  for (const std::string& text : texts) put_text(text);
}

void require_intact(bool intact, std::string_view fault) {
  if (!intact) throw InputError("the model is damaged: {}", fault);
}

bool ByteReader::get_bool() {
  const auto value = get<uint8_t>();
  require_intact(value <= 1, "a flag is neither 0 nor 1");
  return value == 1;
}

size_t ByteReader::get_count(size_t least_bytes) {
  const auto count = get<uint64_t>();
  require_intact(count <= rest_.size() / least_bytes, "it ends too soon");
  return count;
}

std::vector<std::string> ByteReader::get_texts() {
  std::vector<std::string> texts(get_count(sizeof(uint64_t)));
  for (std::string& text : texts) text = get_text();
  return texts;
}

std::string_view ByteReader::get_bytes(size_t size) {
  require_intact(size <= rest_.size(), "it ends too soon");
  const std::string_view bytes = rest_.substr(0, size);
  rest_.remove_prefix(size);
  return bytes;
}

}  // namespace foldboost
