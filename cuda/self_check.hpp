#pragma once

#include "train/backend.hpp"

namespace foldboost::gpu {

/// Bins, trains and scores a tiny table on this back end and on the CPU's. If one byte differs it throws CudaError,
/// naming the card: a faulty card, driver or compiler must not give a wrong model in silence.
void check_against_cpu(Backend& backend, Backend& cpu);

}  // namespace foldboost::gpu
