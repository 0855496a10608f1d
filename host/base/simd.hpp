// Run-time choice of the instruction set. A kernel is a generic lambda, compiled once for each set.
#pragma once

#include <cstdint>
#include <type_traits>

namespace foldboost {

enum class Isa : uint8_t { kPortable, kAvx2 };

/// The best set that this processor has, or kPortable if the environment has FOLDBOOST_SIMD=portable.
Isa active_isa();

/// For tests and benchmarks. A set that the processor lacks is not taken.
void limit_isa(Isa most);

const char* isa_name(Isa isa);

template <Isa kIsa>
using IsaTag = std::integral_constant<Isa, kIsa>;

#ifdef __x86_64__
#define FB_AVX2 gnu::target("avx2,bmi,bmi2,fma,popcnt")

template <class Kernel>
[[FB_AVX2, gnu::flatten]] auto run_avx2(const Kernel& kernel) {
  const Kernel own = kernel;  // No store can reach this copy, so what it captures stays in registers.
  return own(IsaTag<Isa::kAvx2>{});
}
#endif

/// Calls kernel(tag), with everything that it calls inlined and compiled for the active set.
template <class Kernel>
auto with_simd(const Kernel& kernel) {
#ifdef __x86_64__
  if (active_isa() == Isa::kAvx2) return run_avx2(kernel);
#endif
  return kernel(IsaTag<Isa::kPortable>{});
}

}  // namespace foldboost
