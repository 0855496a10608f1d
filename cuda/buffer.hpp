// Arrays in device memory and in pinned host memory, and copies between them.
#pragma once

#include <memory>
#include <ranges>
#include <span>
#include <utility>
#include <vector>

#include "base/vectors.hpp"
#include "cuda/context.hpp"

namespace foldboost::gpu {

/// Queues a copy from device or pinned memory. A Graph cannot hold one into ordinary host memory.
template <class T>
void copy(const Context& context, T* to, const T* from, size_t count) {
  static_assert(std::is_trivially_copyable_v<T>);
  if (count != 0) check(cudaMemcpyAsync(to, from, count * sizeof(T), cudaMemcpyDefault, context.stream()), "copy");
}

/// Queues a copy from ordinary host memory, and has read that on return. A Graph cannot hold it. CUDA does not promise
/// when it reads, but for most GPUs it must first stage the bytes in pinned memory, which it does during the call.
template <class T>
void copy_from_host(const Context& context, T* to, const T* from, size_t count) {
  copy(context, to, from, count);
  if (context.limits().reads_host_memory) context.wait();
}

/// The same, but faster for a large array, which goes through the context's Staging.
void upload_bytes(Context& context, void* to, std::span<const std::byte> from);

/// Queues setting every byte of `count` elements.
template <class T>
void fill_bytes(const Context& context, T* to, size_t count, int byte = 0) {
  if (count != 0) check(cudaMemsetAsync(to, byte, count * sizeof(T), context.stream()), "fill memory");
}

/// Waits for the stream, and returns device elements.
template <class T>
std::vector<T> to_host(const Context& context, const T* from, size_t count) {
  std::vector<T> values = filled_vector<T>(count);
  copy(context, values.data(), from, count);
  context.wait();
  return values;
}

/// An uninitialised device array. See Context::allocate() for its lifetime.
template <class T>
class Buffer {
 public:
  Buffer() = default;
  Buffer(Context& context, size_t size) : memory_(context.allocate(size * sizeof(T))), size_(size) {}
  Buffer(Buffer&& other) noexcept { *this = std::move(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    memory_ = std::move(other.memory_);
    size_ = std::exchange(other.size_, 0);
    return *this;
  }
  ~Buffer() = default;

  T* data() const { return static_cast<T*>(memory_.get()); }
  size_t size() const { return size_; }

  /// A share in the memory, as for Column::owner.
  std::shared_ptr<const void> owner() const { return memory_; }

 private:
  std::shared_ptr<void> memory_;
  size_t size_ = 0;
};

template <class T>
Buffer<T> zeroed(Context& context, size_t size) {
  Buffer<T> buffer(context, size);
  fill_bytes(context, buffer.data(), size);
  return buffer;
}

/// A device copy of a vector, an array or a span in ordinary host memory.
template <std::ranges::contiguous_range Values>
auto to_device(Context& context, const Values& values) {
  Buffer<std::ranges::range_value_t<Values>> buffer(context, std::size(values));
  upload_bytes(context, buffer.data(), std::as_bytes(std::span(values)));
  return buffer;
}

template <class T>
std::vector<T> to_host(const Context& context, const Buffer<T>& buffer) {
  return to_host(context, buffer.data(), buffer.size());
}

/// An uninitialised host array that copy() reads and writes in stream order, without waiting, and that kernels may
/// use directly. Making and destroying one are slow; wait for the stream before destroying it.
template <class T>
class Pinned {
 public:
  Pinned() = default;
  explicit Pinned(size_t size) : size_(size) {
    void* memory = nullptr;
    if (size != 0) check(cudaMallocHost(&memory, size * sizeof(T)), "pin host memory");
    memory_.reset(memory);
  }

  T* data() const { return static_cast<T*>(memory_.get()); }
  size_t size() const { return size_; }
  T& operator[](size_t i) const { return data()[i]; }

 private:
  Handle<void*> memory_{nullptr, cudaFreeHost};
  size_t size_ = 0;
};

}  // namespace foldboost::gpu
