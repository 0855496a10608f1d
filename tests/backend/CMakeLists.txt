# One suite for every back end. Each folder below links it with its own make_backend().
add_library(foldboost_suite OBJECT suite.cpp)
target_link_libraries(foldboost_suite PUBLIC foldboost_reference GTest::gmock)
target_compile_options(foldboost_suite PRIVATE -O1)

add_subdirectory(cpu)
add_subdirectory(cuda)
