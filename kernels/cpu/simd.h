// Which instructions the kernels use. By default they are the widest that the CPU has.
#pragma once

namespace graphfuse::kernels {

// For the whole process, and for any other user of Highway in it. No kernel may be running.
void DisableAvx512();

}  // namespace graphfuse::kernels
