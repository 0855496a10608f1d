#include "base/simd.hpp"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <string_view>

namespace foldboost {
namespace {

Isa best_isa() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("fma")) {
    const bool wide = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vbmi") &&
                      __builtin_cpu_supports("avx512vbmi2");
    return wide ? Isa::kAvx512 : Isa::kAvx2;
  }
#endif
  return Isa::kPortable;
}

std::atomic<Isa>& chosen() {
  static std::atomic<Isa> isa = [] {
    const char* asked = std::getenv("FOLDBOOST_SIMD");
    const auto* named = std::ranges::find(kIsas, std::string_view(asked != nullptr ? asked : ""), isa_name);
    return named != kIsas.end() ? std::min(*named, best_isa()) : best_isa();
  }();
  return isa;
}

}  // namespace

Isa active_isa() { return chosen().load(std::memory_order_relaxed); }
void limit_isa(Isa most) { chosen() = std::min(most, best_isa()); }
const char* isa_name(Isa isa) { return std::array{"portable", "avx2", "avx512"}[static_cast<size_t>(isa)]; }

}  // namespace foldboost
