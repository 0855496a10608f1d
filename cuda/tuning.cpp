#include "cuda/tuning.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <sstream>

#include "base/error.hpp"
#include "core/rounding.hpp"
#include "cuda/matrix.cuh"

namespace foldboost::gpu {
namespace {

constexpr const char* kVariable = "FOLDBOOST_CUDA_TUNING";

struct Choice {
  std::string_view name;
  uint32_t Tuning::* member;
  uint32_t least;
  uint32_t most;
  uint32_t step = 1;
};

constexpr std::array kChoices{
    Choice{"graph", &Tuning::graph, 0, 1},
    Choice{"profile", &Tuning::profile, 0, 1},
    Choice{"wave_width", &Tuning::wave_width, 1, kWidestWave},
    Choice{"pool_kib", &Tuning::pool_kib, 0, ~0U},
    Choice{"histogram_threads", &Tuning::histogram_threads, 0, kMostHistogramThreads, 128},
    Choice{"unit_rows", &Tuning::unit_rows, 32, kWideRows},
    Choice{"gather_percent", &Tuning::gather_percent, 0, 100},
    Choice{"bundle_values", &Tuning::bundle_values, 0, kNarrowBins},
    Choice{"rounds_per_read", &Tuning::rounds_per_read, 1, 1024},
};
static_assert(kWideRows <= kRowsPerFlush);

void apply_setting(std::string_view setting, Tuning& tuning) {
  const std::string_view name = setting.substr(0, setting.find('='));
  const auto* choice = std::ranges::find(kChoices, name, &Choice::name);
  if (choice == kChoices.end()) throw InputError("{} has no choice named '{}'", kVariable, name);
  const std::string_view text = setting.substr(std::min(name.size() + 1, setting.size()));
  uint32_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || value < choice->least || value > choice->most ||
      value % choice->step != 0) {
    throw InputError("{}: {} goes from {} to {} in steps of {}, and cannot be '{}'", kVariable, name, choice->least,
                     choice->most, choice->step, text);
  }
  tuning.*choice->member = value;
}

}  // namespace

Tuning read_tuning() {
  const char* text = std::getenv(kVariable);  // NOLINT(concurrency-mt-unsafe): nothing here sets the environment.
  std::istringstream settings(text != nullptr ? text : "");
  Tuning tuning;
  for (std::string setting; std::getline(settings, setting, ',');) apply_setting(setting, tuning);
  return tuning;
}

}  // namespace foldboost::gpu
