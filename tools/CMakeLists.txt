graphfuse_folder(tools PUBLIC graphfuse::api PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json EXCEPT main.cc)

add_executable(graphfuse main.cc)
target_link_libraries(graphfuse PRIVATE graphfuse::tools)
graphfuse_compile_options(graphfuse)
set_target_properties(graphfuse PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
