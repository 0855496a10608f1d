find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
nanobind_add_module(foldboost_python NB_STATIC NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(foldboost_python PRIVATE foldboost_jobs)
target_compile_definitions(foldboost_python PRIVATE FOLDBOOST_VERSION="${PROJECT_VERSION}")

# PYTHONPATH=build/python imports the package as it is in the checkout, with no install.
set(package ${PROJECT_BINARY_DIR}/python/foldboost)
set_target_properties(foldboost_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package})
file(GLOB files CONFIGURE_DEPENDS foldboost/*.*)
foreach(file IN LISTS files ITEMS ${CMAKE_CURRENT_SOURCE_DIR}/foldboost/sweeps)
  cmake_path(GET file FILENAME name)
  file(CREATE_LINK ${file} ${package}/${name} SYMBOLIC)
endforeach()

# The executable hands some commands to the python3 beside it, which in a build folder is this script.
file(GENERATE OUTPUT ${PROJECT_BINARY_DIR}/python3 CONTENT "#!/bin/sh
export PYTHONPATH=\"${PROJECT_BINARY_DIR}/python\${PYTHONPATH:+:$PYTHONPATH}\"
exec \"${Python_EXECUTABLE}\" \"$@\"
"
     FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

if(SKBUILD)
  install(TARGETS foldboost_python LIBRARY DESTINATION foldboost)
endif()
