#pragma once

#include <cstdint>

namespace wg {

class SourceWriter;

/// CUPTI does not tell its client when another comes. This watches the program's own calls into it: they leave a
/// notice, and cuptiFinalize, which would pull CUPTI from under our threads, does nothing. Call it once, after our
/// own table of functions has been filled. `out` must never be destroyed.
///
/// A client can take the trace's buffers without subscribing. `stepDown` is called first, and must leave none of our
/// buffers with CUPTI, since the newcomer would free them.
void watchOtherProfilers(std::uint32_t cuptiVersion, SourceWriter& out, void (*stepDown)());

} // namespace wg
