add_library(foldboost_gpu_test_main STATIC gpu_main.cpp)
target_link_libraries(foldboost_gpu_test_main PUBLIC $<TARGET_NAME_IF_EXISTS:foldboost_cuda> foldboost_flags GTest::gtest)
if(NOT FOLDBOOST_EMULATOR_MODES)
  return()
endif()

# CUB's header names lead to the stand-ins.
function(forward_headers stand_in)
  foreach(name IN LISTS ARGN)
    file(CONFIGURE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/include/${name} CONTENT "#include \"${stand_in}\"\n")
  endforeach()
endfunction()
forward_headers(cub_collectives.hpp cub/block/block_reduce.cuh cub/block/block_scan.cuh
                cub/warp/warp_reduce.cuh cub/warp/warp_scan.cuh)
forward_headers(cub_device.hpp cub/device/device_radix_sort.cuh cub/device/device_segmented_radix_sort.cuh
                cub/device/device_scan.cuh)

add_library(foldboost_emulator_headers INTERFACE)
target_include_directories(foldboost_emulator_headers INTERFACE include ${CMAKE_CURRENT_BINARY_DIR}/include)
target_link_libraries(foldboost_emulator_headers INTERFACE foldboost_flags)

# Never sanitised, as it switches stacks and plays the hardware; nor with a shadow stack, for the first reason.
add_library(foldboost_emulator STATIC block.cpp device.cpp fiber.cpp memory.cpp stream.cpp)
target_link_libraries(foldboost_emulator PUBLIC foldboost_emulator_headers Threads::Threads)
target_compile_options(foldboost_emulator PRIVATE -O2 -fcf-protection=none)

set(plain_flags -O2)
# A float too large for its integer type converts differently on a CPU and on a GPU.
set(asan_flags -O1 -g1 -fsanitize=address,undefined,float-cast-overflow -fno-sanitize=vptr -fno-sanitize-recover=all)
set(tsan_flags -O1 -g1 -fsanitize=thread)
foreach(mode IN LISTS FOLDBOOST_EMULATOR_MODES)
  add_library(foldboost_emulator_${mode} INTERFACE)
  target_link_libraries(foldboost_emulator_${mode} INTERFACE foldboost_emulator)
  target_compile_options(foldboost_emulator_${mode} INTERFACE ${${mode}_flags} -fno-strict-aliasing -Wno-unknown-pragmas
                         "SHELL:-include cuda_runtime.h")
  target_link_options(foldboost_emulator_${mode} INTERFACE ${${mode}_flags})
endforeach()

# TSan must see how the host's threads hand work to each other. Linked directly, this takes the place of base's copy.
if(TARGET foldboost_emulator_tsan)
  add_library(foldboost_parallel_tsan OBJECT ${PROJECT_SOURCE_DIR}/host/base/parallel.cpp)
  target_link_libraries(foldboost_parallel_tsan PRIVATE foldboost_base)
  target_compile_options(foldboost_parallel_tsan PRIVATE ${tsan_flags} -Wno-tsan)
  target_link_libraries(foldboost_emulator_tsan INTERFACE $<TARGET_OBJECTS:foldboost_parallel_tsan>)
  add_dependencies(foldboost_emulator_tsan foldboost_parallel_tsan)
endif()

foldboost_device_test(emulator HOST foldboost_base DEVICE cuda EMULATOR_ONLY)
