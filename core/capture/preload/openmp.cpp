#include "core/capture/parallel/function_lists.h"

WG_GOMP_FUNCTIONS(WG_JUMP)
WG_JUMP(ompt_start_tool, )
