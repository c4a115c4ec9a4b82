#pragma once

#include "core/analysis/time/gap_causes.h"

// What there is to say about an event, a gap or a stretch of time, as text.

namespace wg {

struct Fact {
    std::string name;
    std::string value;
};

struct Facts {
    std::string kind; ///< Such as "Kernel".
    std::string title;
    std::string text; ///< A full name, or a sentence of explanation.
    std::vector<Fact> facts;
    StackId stack;
};

/// The name of its events; for a host sample, a few words for its stack.
std::string eventLabel(const Run& run, TypeId type);

/// Only what the event itself holds, so it is cheap enough for a hover. `projected` is for one from projectRanges().
Facts briefFacts(const Run& run, const Event& event, bool projected = false);

/// Those, and what links it to the rest of the run.
Facts eventFacts(const Run& run, const Event& event, bool projected = false);

Facts gapFacts(const Run& run, const Gap& gap);
Facts rangeFacts(const Run& run, TimeRange range);

/// "host code in load_batch". Empty if the host made so many calls in the gap that the answer would take long.
std::string quickGapCause(const Run& run, const Gap& gap);

/// The frames from the innermost outwards, without those that only pass a call on.
std::vector<std::string> stackLines(const Run& run, StackId stack, std::size_t maxLines);

/// Seconds with all the digits that they have, such as "1.204 500 s".
std::string formatMoment(TimeNs time);

/// The thread's name, or "thread 4243".
std::string threadLabel(const Run& run, const Lane& hostLane);

} // namespace wg
