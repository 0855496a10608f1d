# Finds nvcc, sets FOLDBOOST_HAS_CUDA, and defines how a folder of CUDA sources is built.
set(FOLDBOOST_CUDA AUTO CACHE STRING "Build the CUDA back end: AUTO, ON or OFF")
set_property(CACHE FOLDBOOST_CUDA PROPERTY STRINGS AUTO ON OFF)
option(FOLDBOOST_CUDA_RELEASE "Compile for every supported GPU, not only this machine's" OFF)

# Sets `result` to why nvcc cannot be used, or to nothing.
function(foldboost_find_nvcc result)
  set(${result} "" PARENT_SCOPE)
  find_program(FOLDBOOST_NVCC NAMES ${CMAKE_CUDA_COMPILER} $ENV{CUDACXX} nvcc PATHS ENV CUDA_PATH /usr/local/cuda
               PATH_SUFFIXES bin)
  if(NOT FOLDBOOST_NVCC)
    set(${result} "nvcc was not found" PARENT_SCOPE)
    return()
  endif()
  execute_process(COMMAND ${FOLDBOOST_NVCC} --version OUTPUT_VARIABLE banner)
  string(REGEX MATCH "release ([0-9.]+)" release "${banner}")
  if(NOT release OR CMAKE_MATCH_1 VERSION_LESS 12.4)
    set(${result} "${FOLDBOOST_NVCC} is older than CUDA 12.4" PARENT_SCOPE)
  endif()
endfunction()

# This machine's GPUs; without any, the oldest supported architecture, whose PTX the driver compiles for later ones.
function(foldboost_cuda_architectures result)
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
                  OUTPUT_VARIABLE cards RESULT_VARIABLE failed ERROR_QUIET)
  string(REPLACE "." "" cards "${cards}")
  string(REGEX MATCHALL "[0-9]+" cards "${cards}")
  list(FILTER cards INCLUDE REGEX "^(75|[89].|...)$")
  list(REMOVE_DUPLICATES cards)
  if(FOLDBOOST_CUDA_RELEASE)
    set(cards 75-real 80-real 86-real 89-real 90-real 100-real 120)
  elseif(failed OR NOT cards)
    set(cards 75)
  endif()
  set(${result} ${cards} PARENT_SCOPE)
endfunction()

set(foldboost_no_cuda "FOLDBOOST_CUDA is OFF")
if(FOLDBOOST_CUDA)
  foldboost_find_nvcc(foldboost_no_cuda)
endif()

if(NOT foldboost_no_cuda)
  set(FOLDBOOST_HAS_CUDA ON)
  set(CMAKE_CUDA_COMPILER ${FOLDBOOST_NVCC} CACHE FILEPATH "")
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    foldboost_cuda_architectures(CMAKE_CUDA_ARCHITECTURES)
  endif()
  # The toolkits that drivers in use can run stop at C++20, and at a host compiler older than GCC 16.
  set(CMAKE_CUDA_STANDARD 20)
  set(CMAKE_CUDA_STANDARD_REQUIRED ON)
  set(CMAKE_CUDA_RUNTIME_LIBRARY Static)  # So that the program starts on a machine with no driver.
  set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
  enable_language(CUDA)
  list(FILTER CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES EXCLUDE REGEX "/lib/gcc/")  # Or the older libstdc++ would be linked.
  find_package(CUDAToolkit REQUIRED)
  message(STATUS "foldboost: CUDA is ON (nvcc ${CMAKE_CUDA_COMPILER_VERSION}, architectures ${CMAKE_CUDA_ARCHITECTURES})")

  # Without fused multiply-adds, a kernel rounds as the CPU does.
  add_library(foldboost_nvcc INTERFACE)
  target_link_libraries(foldboost_nvcc INTERFACE foldboost_flags CUDA::cudart_static)
  target_compile_options(foldboost_nvcc INTERFACE
    "$<$<COMPILE_LANGUAGE:CUDA>:--fmad=false;--extended-lambda;--expt-relaxed-constexpr;-Xcompiler=-ffp-contract=off>"
    "$<$<COMPILE_LANGUAGE:CUDA>:--Werror=cross-execution-space-call;-Xptxas=--warn-on-spills>")
  # {fmt} 9 turns constexpr off for nvcc, and then fails to compile as C++20.
  target_compile_definitions(foldboost_nvcc INTERFACE $<$<COMPILE_LANGUAGE:CUDA>:FMT_USE_CONSTEXPR=1>)
elseif(FOLDBOOST_CUDA AND NOT FOLDBOOST_CUDA STREQUAL "AUTO")
  message(FATAL_ERROR "foldboost: FOLDBOOST_CUDA is ON, but ${foldboost_no_cuda}")
else()
  set(FOLDBOOST_HAS_CUDA OFF)
  message(STATUS "foldboost: CUDA is OFF (${foldboost_no_cuda})")
endif()

if(FOLDBOOST_TESTS)
  include(${CMAKE_CURRENT_LIST_DIR}/emulator.cmake)
endif()

# foldboost_cuda_library(NAME [DEVICE OTHER_NAME...] [HOST TARGET...]) makes foldboost_NAME from the .cu and .cpp files
# of the current folder if CUDA is on, and for the tests the same again on the emulator. DEVICE names the libraries of
# this kind that it uses, HOST the ordinary ones.
function(foldboost_cuda_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "DEVICE;HOST")
  file(GLOB sources CONFIGURE_DEPENDS *.cu *.cpp)
  if(FOLDBOOST_HAS_CUDA)
    list(TRANSFORM arg_DEVICE PREPEND foldboost_ OUTPUT_VARIABLE device)
    add_library(foldboost_${name} STATIC ${sources})
    target_link_libraries(foldboost_${name} PUBLIC ${device} ${arg_HOST} foldboost_nvcc)
  endif()
  if(FOLDBOOST_TESTS)
    foldboost_emulate(foldboost_${name} LIBRARY SOURCES ${sources} DEVICE ${arg_DEVICE} HOST ${arg_HOST})
  endif()
endfunction()
