cmake_minimum_required(VERSION 4.4)
project(foldboost VERSION 0.1.0 LANGUAGES CXX)

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "foldboost needs GCC 16 or later, and ${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_VERSION}. "
                      "Name a newer one in CXX, and configure a fresh build folder.")
endif()

option(FOLDBOOST_TESTS "Build the tests" OFF)
option(FOLDBOOST_CLI "Build the foldboost executable, which needs Arrow" ON)
option(FOLDBOOST_PYTHON "Build the Python module" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

if(SKBUILD)
  # A wheel's data folder is unpacked into the environment's prefix, whose bin is on the PATH.
  set(FOLDBOOST_BIN_DIR ${SKBUILD_DATA_DIR}/bin CACHE STRING "" FORCE)
  set(FOLDBOOST_LIB_DIR ${SKBUILD_DATA_DIR}/lib/foldboost CACHE STRING "" FORCE)
  set(CMAKE_DISABLE_FIND_PACKAGE_Parquet ON)  # So that the wheel carries pyarrow's libraries.
endif()

include(cmake/dependencies.cmake)
include(cmake/targets.cmake)
include(cmake/cuda.cmake)

add_subdirectory(host)
add_subdirectory(cuda)
add_subdirectory(features)

if(FOLDBOOST_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench/cuda)
endif()
