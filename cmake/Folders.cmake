# How a source folder becomes a library.

function(graphfuse_compile_options target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF POSITION_INDEPENDENT_CODE ON)
  # No contraction: a folded constant must not depend on whether the machine has FMA.
  set(options -Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off -fno-semantic-interposition)
  # g++ 12 sees uninitialised reads in every absl::InlinedVector and std::optional that it moves.
  list(APPEND options $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${options}>")
endfunction()

# Makes graphfuse::<folder> from the sources under the current folder, but for those whose paths start as EXCEPT says.
# Each library gets an include directory of its own with one link, graphfuse/<folder>, so a file can include only from
# the folders that its library links.
function(graphfuse_folder folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "PUBLIC;PRIVATE;EXCEPT")
  file(GLOB_RECURSE sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS *.cc)
  if(arg_EXCEPT)
    list(FILTER sources EXCLUDE REGEX "^${arg_EXCEPT}")
  endif()
  add_library(graphfuse_${folder} STATIC ${sources})
  add_library(graphfuse::${folder} ALIAS graphfuse_${folder})
  set(root ${PROJECT_BINARY_DIR}/include/${folder})
  file(MAKE_DIRECTORY ${root}/graphfuse)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${root}/graphfuse/${folder} SYMBOLIC)
  target_include_directories(graphfuse_${folder} PUBLIC ${root})
  target_link_libraries(graphfuse_${folder} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
  graphfuse_compile_options(graphfuse_${folder})
endfunction()

# Makes the library graphfuse_<folder>_schemas. Schemas are registered as graphfuse/<folder>/..., so that they cannot
# clash with a host program's own copies of Paddle's or ONNX's.
function(graphfuse_schemas folder)
  set(target graphfuse_${folder}_schemas)
  set(out ${PROJECT_BINARY_DIR}/generated)
  file(MAKE_DIRECTORY ${out})
  add_library(${target} STATIC)
  foreach(schema ${ARGN})
    string(REPLACE ".proto" ".pb" stem ${out}/graphfuse/${folder}/${schema})
    add_custom_command(
      OUTPUT ${stem}.cc ${stem}.h
      COMMAND protobuf::protoc --proto_path=graphfuse=${PROJECT_SOURCE_DIR} --cpp_out=${out} graphfuse/${folder}/${schema}
      DEPENDS ${schema})
    target_sources(${target} PRIVATE ${stem}.cc)
  endforeach()
  target_include_directories(${target} SYSTEM PUBLIC ${out})
  target_link_libraries(${target} PUBLIC protobuf::libprotobuf)
  target_compile_features(${target} PUBLIC cxx_std_20)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON COMPILE_WARNING_AS_ERROR OFF)
endfunction()

# Builds the folder's .pbtxt files into its library, as `std::span<const TextFile> function()`.
function(graphfuse_embed folder function)
  file(GLOB_RECURSE files RELATIVE ${PROJECT_SOURCE_DIR} CONFIGURE_DEPENDS *.pbtxt)
  list(TRANSFORM files PREPEND ${PROJECT_SOURCE_DIR}/ OUTPUT_VARIABLE paths)
  set(source ${PROJECT_BINARY_DIR}/generated/${folder}_files.cc)
  add_custom_command(
    OUTPUT ${source}
    COMMAND ${CMAKE_COMMAND} -Doutput=${source} -Dfunction=${function} "-Dfiles=${files}" -P cmake/Embed.cmake
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    DEPENDS ${paths} ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
    VERBATIM)
  target_sources(graphfuse_${folder} PRIVATE ${source})
endfunction()
