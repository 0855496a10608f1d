cmake_minimum_required(VERSION 3.25)
project(foldboost VERSION 0.1.0 LANGUAGES CXX)

option(FOLDBOOST_TESTS "Build the tests" OFF)
option(FOLDBOOST_CLI "Build the foldboost executable, which needs Arrow" ON)
option(FOLDBOOST_PYTHON "Build the Python module" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(cmake/dependencies.cmake)
include(cmake/targets.cmake)

add_subdirectory(host)
add_subdirectory(features)

if(FOLDBOOST_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
