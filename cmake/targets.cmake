# Flags that every target shares. Contraction is off so that each compiler rounds each operation alike. Dropping traps
# and errno changes no result, and lets loops that choose between floats be vectorised.
add_library(foldboost_flags INTERFACE)
target_include_directories(foldboost_flags INTERFACE ${PROJECT_SOURCE_DIR}/host ${PROJECT_SOURCE_DIR})
target_compile_options(foldboost_flags INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off;-fno-trapping-math;-fno-math-errno;-Wall;-Wextra;-Wno-missing-field-initializers>")

# foldboost_library(NAME DEPENDENCY...) makes foldboost_NAME from the .cpp files of the current folder.
function(foldboost_library name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_library(foldboost_${name} STATIC ${sources})
  target_link_libraries(foldboost_${name} PUBLIC foldboost_flags ${ARGN})
endfunction()

# foldboost_test(NAME DEPENDENCY...) makes NAME_tests from the *_test.cpp files of the current folder.
function(foldboost_test name)
  file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
  add_executable(${name}_tests ${sources})
  target_link_libraries(${name}_tests PRIVATE GTest::gmock GTest::gtest_main ${ARGN})
  target_compile_options(${name}_tests PRIVATE -O1)
  gtest_discover_tests(${name}_tests TEST_PREFIX ${name}. DISCOVERY_MODE PRE_TEST)
endfunction()
