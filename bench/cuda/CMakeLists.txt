if(FOLDBOOST_HAS_CUDA)
  add_executable(gpu_ceilings ceilings.cu)
  target_link_libraries(gpu_ceilings PRIVATE foldboost_cuda)
  add_dependencies(gpu_programs gpu_ceilings)
endif()

# For the linter, and for trying changes with no GPU. The figures then mean nothing.
list(FILTER FOLDBOOST_EMULATOR_MODES INCLUDE REGEX plain)
foldboost_emulate(gpu_ceilings EXECUTABLE SOURCES ${CMAKE_CURRENT_SOURCE_DIR}/ceilings.cu DEVICE cuda)
