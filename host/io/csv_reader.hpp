#pragma once

#include "io/input_file.hpp"
#include "io/read.hpp"

namespace foldboost {

Table read_csv(const InputFile& file, ReadOptions options);

}  // namespace foldboost
