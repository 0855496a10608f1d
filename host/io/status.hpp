#pragma once

#include <arrow/result.h>

#include <new>
#include <stdexcept>

namespace foldboost {

/// A failure inside Arrow or a decompressor. read_table adds the file's name.
class FileError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

inline void check(const arrow::Status& status) {
  if (status.IsOutOfMemory()) throw std::bad_alloc();
  if (!status.ok()) throw FileError(status.message());
}

template <class T>
T checked(arrow::Result<T> result) {
  check(result.status());
  return std::move(result).ValueUnsafe();
}

}  // namespace foldboost
