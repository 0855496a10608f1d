foldboost_test(jobs foldboost_jobs)
target_include_directories(jobs_tests SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
