foldboost_test(features foldboost_features)
add_subdirectory(cuda)
