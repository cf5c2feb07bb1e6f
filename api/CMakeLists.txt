graphfuse_folder(api PUBLIC graphfuse::formats graphfuse::passes graphfuse::runtime)
target_compile_definitions(graphfuse_api PRIVATE GRAPHFUSE_VERSION="${PROJECT_VERSION}")
