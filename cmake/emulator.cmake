# Builds CUDA sources for the emulator in tests/emulator, and test programs for it and for a real GPU.
set(FOLDBOOST_EMULATOR_MODES plain asan tsan CACHE STRING "The emulator's builds: any of plain, asan and tsan")
if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  message(STATUS "foldboost: the emulator's tests are left out, as it needs Linux on x86-64")
  set(FOLDBOOST_EMULATOR_MODES "")
endif()

add_custom_target(gpu_programs)  # Those that scripts/gpu-check.sh runs.

# foldboost_emulate(TARGET LIBRARY|EXECUTABLE SOURCES FILE... DEVICE NAME... HOST TARGET...) makes TARGET_MODE for each
# mode. CMake gives a file one language in each folder, so the targets that take .cu files as C++ get their own.
function(foldboost_emulate target kind)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "SOURCES;DEVICE;HOST")
  if(FOLDBOOST_EMULATOR_MODES)
    set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
    add_subdirectory(${PROJECT_SOURCE_DIR}/cmake/emulated ${CMAKE_CURRENT_BINARY_DIR}/emulated)
  endif()
endfunction()

# NAME.TOOL runs NAME_tests_gpu under compute-sanitizer, but only for `ctest -C sanitized`. Some tests provoke errors
# from the runtime, so those are not reported. The trainer uses no graph, so that each launch is checked by itself.
function(foldboost_sanitized_test name tool)
  set(filter ${ARGN})
  list(TRANSFORM filter PREPEND --gtest_filter=)
  add_test(NAME ${name}.${tool} CONFIGURATIONS sanitized COMMAND compute-sanitizer --tool ${tool}
           --error-exitcode 1 --report-api-errors no ./${name}_tests_gpu ${filter})
  set_tests_properties(${name}.${tool} PROPERTIES LABELS ${tool} RESOURCE_LOCK gpu
                       ENVIRONMENT FOLDBOOST_CUDA_TUNING=graph=0)
endfunction()

# foldboost_device_test(NAME [DEVICE NAME...] [HOST TARGET...] [ASAN_FILTER F] [TSAN_FILTER F] [EMULATOR_ONLY]) makes
# NAME_tests_plain, _asan, _tsan and _gpu from the *_test.cpp and *_test.cu files of the current folder, and the tests
# NAME.plain and so on. A filter is a --gtest_filter that keeps a slow mode to small cases. NAME.gpu skips with no GPU.
function(foldboost_device_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "EMULATOR_ONLY" "ASAN_FILTER;TSAN_FILTER" "DEVICE;HOST")
  file(GLOB sources CONFIGURE_DEPENDS *_test.cpp *_test.cu)
  set(host ${arg_HOST} foldboost_flags GTest::gmock)
  foldboost_emulate(${name}_tests EXECUTABLE SOURCES ${sources} DEVICE ${arg_DEVICE} HOST ${host} GTest::gtest_main)
  foreach(mode IN LISTS FOLDBOOST_EMULATOR_MODES)
    string(TOUPPER ${mode} upper)
    list(TRANSFORM arg_${upper}_FILTER PREPEND --gtest_filter= OUTPUT_VARIABLE filter)
    add_test(NAME ${name}.${mode} COMMAND ${name}_tests_${mode} ${filter})
    set_tests_properties(${name}.${mode} PROPERTIES LABELS emulator)
  endforeach()

  if(FOLDBOOST_HAS_CUDA AND NOT arg_EMULATOR_ONLY)
    if(TARGET ${name}_tests_host)  # These see no CUDA header, so the emulator's objects serve.
      list(FILTER sources INCLUDE REGEX "\\.cu$")
      list(APPEND sources $<TARGET_OBJECTS:${name}_tests_host>)
    endif()
    list(TRANSFORM arg_DEVICE PREPEND foldboost_)
    add_executable(${name}_tests_gpu ${sources})
    target_link_libraries(${name}_tests_gpu PRIVATE foldboost_gpu_test_main ${arg_DEVICE} ${host})
    add_dependencies(gpu_programs ${name}_tests_gpu)
    add_test(NAME ${name}.gpu COMMAND ./${name}_tests_gpu)  # No absolute path, so that it runs from a bundle.
    set_tests_properties(${name}.gpu PROPERTIES LABELS gpu SKIP_RETURN_CODE 77 RESOURCE_LOCK gpu)
    foldboost_sanitized_test(${name} memcheck ${arg_ASAN_FILTER})
    foldboost_sanitized_test(${name} racecheck ${arg_TSAN_FILTER})
  endif()
endfunction()
