#pragma once

namespace wg {

/// Gives the heap's free pages back to the system. Call it after work that needed much memory for a short time.
void returnFreedMemory();

/// Has the allocator give large buffers back as soon as they are freed. By default it learns to keep tens of megabytes
/// for each thread. This holds for the whole process, so it is not for a library inside another program.
void keepHeapsSmall();

} // namespace wg
