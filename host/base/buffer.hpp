#pragma once

#include <sys/mman.h>

#include <cstdlib>
#include <memory>
#include <new>

namespace foldboost {

/// An array that starts uninitialised, on a cache line. Large ones ask for huge pages, which makes the first touch
/// several times cheaper and spares random reads their misses in the address cache.
template <class T>
class Buffer {
 public:
  Buffer() = default;

  explicit Buffer(size_t count) {
    constexpr size_t kHugePage = size_t{2} << 20;
    constexpr size_t kCacheLine = 64;
    const size_t bytes = count * sizeof(T);
    const bool huge = bytes >= kHugePage;
    void* memory = nullptr;
    if (posix_memalign(&memory, huge ? kHugePage : kCacheLine, bytes) != 0) throw std::bad_alloc();
    if (huge) madvise(memory, bytes, MADV_HUGEPAGE);
    cells_.reset(static_cast<T*>(memory));
    size_ = count;
  }

  /// Makes room for `count` cells. The contents are lost if it has to grow.
  void reserve(size_t count) {
    if (count > size_) *this = Buffer(count);
  }

  T* data() const { return cells_.get(); }
  size_t size() const { return size_; }
  T& operator[](size_t i) const { return data()[i]; }

 private:
  struct Free {
    void operator()(T* cells) const { std::free(cells); }
  };

  std::unique_ptr<T, Free> cells_;
  size_t size_ = 0;
};

}  // namespace foldboost
