# Each small library is the system's copy if there is one, and otherwise a pinned download.
include(FetchContent)
find_package(Threads REQUIRED)

FetchContent_Declare(fmt URL https://github.com/fmtlib/fmt/archive/refs/tags/12.2.0.tar.gz
                     SYSTEM FIND_PACKAGE_ARGS 9 GLOBAL)
FetchContent_Declare(nlohmann_json URL https://github.com/nlohmann/json/releases/download/v3.12.0/json.tar.xz
                     SYSTEM FIND_PACKAGE_ARGS 3.10 GLOBAL)
FetchContent_MakeAvailable(fmt nlohmann_json)

find_path(XXHASH_INCLUDE_DIR xxhash.h)
if(NOT XXHASH_INCLUDE_DIR)
  FetchContent_Declare(xxhash URL https://github.com/Cyan4973/xxHash/archive/refs/tags/v0.8.3.tar.gz)
  FetchContent_MakeAvailable(xxhash)
  set(XXHASH_INCLUDE_DIR ${xxhash_SOURCE_DIR})
endif()

# Debian's RE2 has no CMake package.
find_path(RE2_INCLUDE_DIR re2/re2.h)
find_library(RE2_LIBRARY re2)
if(RE2_INCLUDE_DIR AND RE2_LIBRARY)
  add_library(re2::re2 UNKNOWN IMPORTED GLOBAL)
  set_target_properties(re2::re2 PROPERTIES IMPORTED_LOCATION ${RE2_LIBRARY}
                                            INTERFACE_INCLUDE_DIRECTORIES ${RE2_INCLUDE_DIR})
else()
  set(ABSL_ENABLE_INSTALL ON)  # RE2 exports its targets, and so those that it links. Neither is installed.
  FetchContent_Declare(absl URL https://github.com/abseil/abseil-cpp/archive/refs/tags/20260526.0.tar.gz
                       SYSTEM EXCLUDE_FROM_ALL)
  FetchContent_Declare(re2 URL https://github.com/google/re2/archive/refs/tags/2025-11-05.tar.gz SYSTEM EXCLUDE_FROM_ALL)
  FetchContent_MakeAvailable(absl re2)
endif()

if(FOLDBOOST_CLI)
  FetchContent_Declare(cxxopts URL https://github.com/jarro2783/cxxopts/archive/refs/tags/v3.3.1.tar.gz
                       SYSTEM FIND_PACKAGE_ARGS 3 GLOBAL)
  FetchContent_MakeAvailable(cxxopts)
endif()

if(FOLDBOOST_TESTS)
  set(INSTALL_GTEST OFF)
  FetchContent_Declare(googletest URL https://github.com/google/googletest/archive/refs/tags/v1.18.0.tar.gz
                       SYSTEM FIND_PACKAGE_ARGS NAMES GTest GLOBAL)
  FetchContent_MakeAvailable(googletest)
endif()
