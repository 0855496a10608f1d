foldboost_test(base foldboost_base)
