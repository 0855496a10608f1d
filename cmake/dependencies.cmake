# Each small library is the system's copy if there is one, and otherwise a pinned download.
include(FetchContent)
find_package(Threads REQUIRED)

FetchContent_Declare(fmt URL https://github.com/fmtlib/fmt/archive/refs/tags/9.1.0.tar.gz
                     SYSTEM FIND_PACKAGE_ARGS 9 GLOBAL)
FetchContent_Declare(nlohmann_json URL https://github.com/nlohmann/json/releases/download/v3.11.2/json.tar.xz
                     SYSTEM FIND_PACKAGE_ARGS 3.10 GLOBAL)
FetchContent_MakeAvailable(fmt nlohmann_json)

find_path(XXHASH_INCLUDE_DIR xxhash.h)
if(NOT XXHASH_INCLUDE_DIR)
  FetchContent_Declare(xxhash URL https://github.com/Cyan4973/xxHash/archive/refs/tags/v0.8.1.tar.gz)
  FetchContent_MakeAvailable(xxhash)
  set(XXHASH_INCLUDE_DIR ${xxhash_SOURCE_DIR})
endif()

if(FOLDBOOST_CLI)
  FetchContent_Declare(cxxopts URL https://github.com/jarro2783/cxxopts/archive/refs/tags/v3.1.1.tar.gz
                       SYSTEM FIND_PACKAGE_ARGS 3 GLOBAL)
  FetchContent_MakeAvailable(cxxopts)
endif()

if(FOLDBOOST_TESTS)
  set(INSTALL_GTEST OFF)
  FetchContent_Declare(googletest URL https://github.com/google/googletest/archive/refs/tags/release-1.12.1.tar.gz
                       SYSTEM FIND_PACKAGE_ARGS NAMES GTest GLOBAL)
  FetchContent_MakeAvailable(googletest)
endif()
