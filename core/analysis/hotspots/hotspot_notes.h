#pragma once

#include "core/analysis/hotspots/listing.h"

// What hotspots cannot show and why, in the words that the window and the report both use.

namespace wg {

/// Codes: no-samples, samples-dropped, range-widened.
std::vector<NoticeRecord> sampleNotes(const Run& run, const Hotspots& hotspots);

/// Codes: few-samples, launches-merged, coarse-period.
std::vector<NoticeRecord> functionNotes(const Run& run, const Hotspots& hotspots, const HotFunction& function);

/// Codes: no-cubin, no-nvdisasm, unreadable-code.
std::optional<NoticeRecord> sassNote(const Run& run, const FunctionCode& code);

/// Code: no-line-info. Nothing if there is no code at all.
std::optional<NoticeRecord> lineInfoNote(const FunctionCode& code);

/// Codes: no-source, source-changed.
std::optional<NoticeRecord> sourceNote(const ListedFile& file);

/// Those of the last four that apply. Of a library's missing files nothing is said.
std::vector<NoticeRecord> listingNotes(const Run& run, const Hotspots& hotspots, const Listing& listing);

} // namespace wg
