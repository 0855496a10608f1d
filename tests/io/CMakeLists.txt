if(FOLDBOOST_CLI)
  foldboost_test(io foldboost_io)
endif()
