#pragma once

namespace graphfuse {

// The `graphfuse` command. Returns 0 for success, 1 for bad input or a failed check, 2 for wrong usage, and 3 for a
// valid model that the executor cannot run.
int RunCommandLine(int argc, const char* const* argv);

}  // namespace graphfuse
