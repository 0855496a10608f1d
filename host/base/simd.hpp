// Run-time choice of the instruction set. A kernel is a generic lambda, compiled once for each set.
#pragma once

#include <array>
#include <cstdint>

namespace foldboost {

/// kAvx512 includes the byte instructions that came with Ice Lake and Zen 4. Earlier processors take kAvx2.
enum class Isa : uint8_t { kPortable, kAvx2, kAvx512 };
inline constexpr std::array kIsas{Isa::kPortable, Isa::kAvx2, Isa::kAvx512};

/// The best set that this processor has, or a lesser one that the environment names, as in FOLDBOOST_SIMD=avx2.
Isa active_isa();

/// For tests and benchmarks. A set that the processor lacks is not taken.
void limit_isa(Isa most);

const char* isa_name(Isa isa);

// Each tag derives from the one before, so a routine that has no overload for a set takes the next best.
struct Portable {
  static constexpr Isa value = Isa::kPortable;
};
struct Avx2 : Portable {
  static constexpr Isa value = Isa::kAvx2;
};
struct Avx512 : Avx2 {
  static constexpr Isa value = Isa::kAvx512;
};

#ifdef __x86_64__
#define FB_AVX2 gnu::target("avx2,bmi,bmi2,fma,popcnt")
#define FB_AVX512 gnu::target("avx2,bmi,bmi2,fma,popcnt,avx512f,avx512bw,avx512dq,avx512vl,avx512vbmi,avx512vbmi2")

template <class Kernel>
[[FB_AVX2, gnu::flatten]] auto run_avx2(const Kernel& kernel) {
  const Kernel own = kernel;  // No store can reach this copy, so what it captures stays in registers.
  return own(Avx2());
}

template <class Kernel>
[[FB_AVX512, gnu::flatten]] auto run_avx512(const Kernel& kernel) {
  const Kernel own = kernel;
  return own(Avx512());
}
#endif

/// Calls kernel(tag), with everything that it calls inlined and compiled for the active set.
template <class Kernel>
auto with_simd(const Kernel& kernel) {
#ifdef __x86_64__
  const Isa isa = active_isa();
  if (isa == Isa::kAvx512) return run_avx512(kernel);
  if (isa == Isa::kAvx2) return run_avx2(kernel);
#endif
  return kernel(Portable());
}

}  // namespace foldboost
