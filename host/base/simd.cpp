#include "base/simd.hpp"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <string_view>

namespace foldboost {
namespace {

Isa best_isa() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("fma"))
    return Isa::kAvx2;
#endif
  return Isa::kPortable;
}

std::atomic<Isa>& chosen() {
  static std::atomic<Isa> isa = [] {
    const char* asked = std::getenv("FOLDBOOST_SIMD");
    return asked != nullptr && std::string_view(asked) == isa_name(Isa::kPortable) ? Isa::kPortable : best_isa();
  }();
  return isa;
}

}  // namespace

Isa active_isa() { return chosen().load(std::memory_order_relaxed); }
void limit_isa(Isa most) { chosen() = std::min(most, best_isa()); }
const char* isa_name(Isa isa) { return isa == Isa::kAvx2 ? "avx2" : "portable"; }

}  // namespace foldboost
