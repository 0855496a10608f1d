foldboost_library(jobs foldboost_cpu foldboost_features)
target_link_libraries(foldboost_jobs PRIVATE nlohmann_json::nlohmann_json
  $<TARGET_NAME_IF_EXISTS:foldboost_cuda> $<TARGET_NAME_IF_EXISTS:foldboost_features_cuda>)
target_include_directories(foldboost_jobs SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})

# device.cpp is the one file that knows whether CUDA was built.
set_source_files_properties(device.cpp PROPERTIES COMPILE_DEFINITIONS
  $<$<TARGET_EXISTS:foldboost_features_cuda>:FOLDBOOST_WITH_CUDA>)
