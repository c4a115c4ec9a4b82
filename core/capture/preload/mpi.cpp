#include "core/capture/parallel/function_lists.h"

WG_MPI_FUNCTIONS(WG_JUMP)
