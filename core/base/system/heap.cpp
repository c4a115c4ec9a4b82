#include "core/base/system/heap.h"

#include <malloc.h>

namespace wg {

void returnFreedMemory()
{
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}

void keepHeapsSmall()
{
#ifdef __GLIBC__
    mallopt(M_MMAP_THRESHOLD, 1 << 20); // NOLINT(concurrency-mt-unsafe): it takes the allocator's lock
    mallopt(M_TRIM_THRESHOLD, 2 << 20); // NOLINT(concurrency-mt-unsafe)
#endif
}

} // namespace wg
