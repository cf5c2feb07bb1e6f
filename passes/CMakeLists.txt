graphfuse_folder(passes PUBLIC graphfuse::rewrite)
graphfuse_embed(passes BuiltInPassFiles)
