// The main function of the tests that run on a real GPU.
#include <gtest/gtest.h>

#include <iostream>

#include "cuda/backend.hpp"
#include "tests/emulator/controls.hpp"

foldboost::emulator::Controls* foldboost::emulator::controls() { return nullptr; }

int main(int argc, char** argv) {
  constexpr int kSkipped = 77;  // As cmake/emulator.cmake tells CTest.
  testing::InitGoogleTest(&argc, argv);
  if (const std::string problem = foldboost::list_gpus().problem; !problem.empty()) {
    std::cout << "SKIPPED: " << problem << '\n';
    return kSkipped;
  }
  return RUN_ALL_TESTS();
}
