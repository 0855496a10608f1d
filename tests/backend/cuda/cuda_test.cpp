#include "cpu/backend.hpp"
#include "cuda/backend.hpp"
#include "tests/backend/suite.hpp"
#include "tests/emulator/controls.hpp"

namespace foldboost {

std::unique_ptr<Backend> make_backend() { return make_cuda_backend(0, *make_cpu_backend()); }
uint64_t random_case_count() { return emulator::controls() != nullptr ? 40 : 400; }

}  // namespace foldboost
