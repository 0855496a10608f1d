#include "cuda/staging.hpp"

#include <cstring>

namespace foldboost::gpu {

void upload_bytes(Context& context, void* to, std::span<const std::byte> from) {
  constexpr size_t kBytesPerTask = size_t{128} << 10;
  auto* next = static_cast<std::byte*>(to);
  if (from.size() <= Staging::kMostUnstagedBytes) return copy_from_host(context, next, from.data(), from.size());
  for (size_t first = 0; first < from.size(); first += Staging::kBytes) {
    const auto part = from.subspan(first, std::min(Staging::kBytes, from.size() - first));
    context.staging().use(context, [&](std::byte* area) {
      parallel_ranges(part.size(), kBytesPerTask,
                      [&](size_t begin, size_t end) { std::memcpy(area + begin, &part[begin], end - begin); });
      copy(context, next + first, area, part.size());
    });
  }
}

}  // namespace foldboost::gpu
