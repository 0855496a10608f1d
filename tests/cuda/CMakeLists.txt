foldboost_device_test(cuda DEVICE cuda HOST foldboost_cpu ASAN_FILTER "-*Large*" TSAN_FILTER "-*Large*")
