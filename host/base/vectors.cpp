#include "base/vectors.hpp"

#include <sys/mman.h>

#include <memory>

namespace foldboost {

void prepare_pages(void* memory, size_t bytes) {
  constexpr size_t kHugePage = size_t{2} << 20;
  if (std::align(kHugePage, kHugePage, memory, bytes) == nullptr) return;
  const size_t pages = bytes / kHugePage;
  madvise(memory, pages * kHugePage, MADV_HUGEPAGE);
  parallel_for(pages,
               [&](size_t i) { madvise(static_cast<char*>(memory) + i * kHugePage, kHugePage, MADV_POPULATE_WRITE); });
}

}  // namespace foldboost
