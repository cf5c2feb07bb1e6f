cmake_minimum_required(VERSION 3.25)
project(graphfuse VERSION 0.1.0 LANGUAGES CXX)

option(GRAPHFUSE_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(GRAPHFUSE_BENCHMARKS "Build the benchmarks" ${PROJECT_IS_TOP_LEVEL})

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(Folders)

find_package(absl REQUIRED)
find_package(fmt REQUIRED)
find_package(Protobuf REQUIRED)
find_package(hwy REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(CLI11 REQUIRED)
find_package(pthreadpool REQUIRED)
find_package(PkgConfig REQUIRED)
# Debian's CMake package for libzip insists on its command-line tools.
pkg_check_modules(libzip REQUIRED IMPORTED_TARGET libzip)

foreach(folder ir op_defs compat ops rewrite passes formats kernels runtime api tools)
  if(EXISTS ${PROJECT_SOURCE_DIR}/${folder}/CMakeLists.txt)
  add_subdirectory(${folder})
  endif()
endforeach()

if(GRAPHFUSE_TESTS AND EXISTS ${PROJECT_SOURCE_DIR}/tests/CMakeLists.txt)
  enable_testing()
  add_subdirectory(tests)
endif()
if(GRAPHFUSE_BENCHMARKS AND EXISTS ${PROJECT_SOURCE_DIR}/bench/CMakeLists.txt)
  add_subdirectory(bench)
endif()
