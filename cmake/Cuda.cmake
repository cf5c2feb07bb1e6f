# Turns CUDA on where nvcc is found.
find_program(CMAKE_CUDA_COMPILER nvcc HINTS ENV CUDA_PATH PATHS /usr/local/cuda PATH_SUFFIXES bin)
if(CMAKE_CUDA_COMPILER)
  find_package(CUDAToolkit 12.5 QUIET)
endif()
option(GRAPHFUSE_CUDA "Build the CUDA kernels" ${CUDAToolkit_FOUND})
# Cards after sm_90 compile its PTX.
set(GRAPHFUSE_CUDA_ARCHITECTURES 75-real 80-real 90-real 90-virtual CACHE STRING "The cards to compile for")
if(NOT GRAPHFUSE_CUDA)
  return()
endif()

# Each file names its own, since those that use wgmma serve one card only.
set(CMAKE_CUDA_ARCHITECTURES OFF)
enable_language(CUDA)
find_package(CUDAToolkit 12.5 REQUIRED)

function(graphfuse_cuda_sources)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "" "ARCHITECTURES")
  list(FILTER arg_UNPARSED_ARGUMENTS INCLUDE REGEX "\\.cu$")
  list(TRANSFORM arg_ARCHITECTURES REPLACE "(.*)-real" "-gencode=arch=compute_\\1,code=sm_\\1")
  list(TRANSFORM arg_ARCHITECTURES REPLACE "(.*)-virtual" "-gencode=arch=compute_\\1,code=compute_\\1")
  set_source_files_properties(${arg_UNPARSED_ARGUMENTS} PROPERTIES COMPILE_OPTIONS
    "-std=c++20;--expt-relaxed-constexpr;-Xfatbin=-compress-all;${arg_ARCHITECTURES}")
endfunction()
