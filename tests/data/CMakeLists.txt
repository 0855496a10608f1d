foldboost_test(data foldboost_data)
