find_path(RAPIDJSON_INCLUDE_DIR rapidjson/document.h REQUIRED)

graphfuse_schemas(formats onnx/model.proto paddle/program.proto)
graphfuse_folder(formats PUBLIC graphfuse::ops PRIVATE graphfuse_formats_schemas PkgConfig::libzip)
target_include_directories(graphfuse_formats SYSTEM PRIVATE ${RAPIDJSON_INCLUDE_DIR})
