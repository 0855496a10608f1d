foldboost_test(core foldboost_base)
