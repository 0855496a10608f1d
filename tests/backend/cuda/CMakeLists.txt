foldboost_device_test(suite DEVICE cuda HOST foldboost_suite foldboost_cpu ASAN_FILTER "*.Small*:*InBatches:*NoChoice*:*SpanWindows*" TSAN_FILTER "*.Small*")
