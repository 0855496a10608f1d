foldboost_test(model foldboost_cpu)
