foldboost_device_test(cuda DEVICE cuda HOST foldboost_cpu ASAN_FILTER "-*Large*" TSAN_FILTER "-*Large*")

find_package(Python COMPONENTS Interpreter)
if(FOLDBOOST_HAS_CUDA AND Python_FOUND)
  add_test(NAME cuda.machine_code COMMAND Python::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/machine_code.py
           $<TARGET_FILE:foldboost_cuda> --toolkit ${CUDAToolkit_BIN_DIR})
  set_tests_properties(cuda.machine_code PROPERTIES SKIP_RETURN_CODE 77)
endif()
