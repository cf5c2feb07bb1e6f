graphfuse_schemas(formats onnx/model.proto paddle/program.proto)
graphfuse_folder(formats PUBLIC graphfuse::ops PRIVATE graphfuse_formats_schemas PkgConfig::libzip)
