#include "graphfuse/tools/command_line.h"

int main(int argc, char** argv) { return graphfuse::RunCommandLine(argc, argv); }
