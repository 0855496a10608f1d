foldboost_device_test(features_cuda DEVICE features_cuda HOST foldboost_features foldboost_cpu
                      ASAN_FILTER "*Small*" TSAN_FILTER "*Small*")
