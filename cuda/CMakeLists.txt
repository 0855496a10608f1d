# It links the CPU back end only to check a GPU against it on first use.
foldboost_cuda_library(cuda HOST foldboost_cpu)
