// Stands in for the profilers' annotations, which do nothing unless a profiler is attached.
#pragma once

inline int nvtxRangePushA(const char* /*name*/) { return 0; }  // NOLINT: the names are NVTX's.
inline int nvtxRangePop() { return 0; }                        // NOLINT
