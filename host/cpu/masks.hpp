// With packed.hpp, the only routines written for each instruction set. Most take sixty-four rows at a time, as the bits
// of a mask.
#pragma once

#ifdef __x86_64__
#include "cpu/isa/avx512.hpp"
#else
#include "cpu/isa/portable.hpp"
#endif
