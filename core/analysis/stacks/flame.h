#pragma once

#include "core/analysis/stacks/stack_frames.h"

// GPU time by what launched it, or host time by where it was sampled. Times are plain sums, so work that overlaps
// counts in full.

namespace wg {

enum class FlameGrouping : std::uint8_t { Stacks, Ranges };

enum class FlameDetail : std::uint8_t {
    OwnCode,   ///< The user's frames and autograd nodes. A stack with neither shows its libraries.
    Libraries, ///< All but plumbing, and the inside of native libraries.
    Everything,
};

enum class FlameTime : std::uint8_t { Gpu, Host, HostWhileIdle };

struct FlameOptions {
    TimeRange range = TimeRange::all();
    FlameGrouping grouping = FlameGrouping::Stacks;
    FlameDetail detail = FlameDetail::Libraries;
    bool bottomUp = false;           ///< From each kernel out to its callers.
    KernelId kernel;                 ///< If set, only this kernel's launches.
    FlameTime time = FlameTime::Gpu; ///< Host time is always by stacks.

    bool operator==(const FlameOptions&) const = default;
};

enum class FlameKind : std::uint8_t { Root, Frame, Range, Kernel, Transfer, Unknown, Waiting };

/// What a node stands for. Equal frames of different processes, and variants of a kernel, are one item.
struct FlameItem {
    FlameKind kind{};
    std::string label;
    FrameId frame;    ///< For a frame.
    FrameRole role{}; ///< For a frame.
};

/// The largest single share of a node's time: enough to find one of its launches.
struct FlameExample {
    TypeId type;
    DurationNs weightNs = 0;
    std::optional<TimeNs> startNs; ///< Set where the type alone does not tell.
};

struct FlameNode {
    std::uint32_t item = 0;
    std::uint32_t parent = 0;
    std::uint32_t depth = 0;
    DurationNs totalNs = 0;
    DurationNs offsetNs = 0; ///< Where it begins when children are laid side by side from their parent's beginning.
    std::uint64_t count = 0; ///< Of kernels and transfers.
    FlameExample example;
    std::vector<std::uint32_t> children; ///< Largest first.
};

struct Flame {
    std::vector<FlameItem> items{{FlameKind::Root, "All GPU work"}};
    std::vector<FlameNode> nodes{1}; ///< The first is the root. A parent comes before its children.
    DurationNs attributedNs = 0;     ///< The time that has a stack, or lies in a range.
    DurationNs carriedNs = 0; ///< The part of that whose stacks come from the same kernels' launches in detailed steps.
    bool estimated = false;   ///< A kernel's total is exact, but its split among ranges comes from a sample.
    bool isOfHost = false;    ///< Then the counts are of samples.
    bool isOfBytes = false;   ///< Then all its times are bytes, and the counts are of allocations.

    const FlameNode& root() const { return nodes.front(); }
    const FlameItem& itemOf(std::uint32_t node) const { return items[nodes[node].item]; }

    /// The node's time as a fraction of another's.
    double share(std::uint32_t node, std::uint32_t of = 0) const;
    double shareWithLaterSiblings(std::uint32_t node, std::uint32_t of) const;
    double attributedShare() const;
    double carriedShare() const;

    /// The labels from below the root down to the node. They name the same node in another flame.
    std::vector<std::string> pathOf(std::uint32_t node) const;

    /// The deepest node along a path.
    std::uint32_t follow(const std::vector<std::string>& path) const;
};

/// Sorts the children of each node by their time, and sets their offsets.
void arrangeFlame(Flame& flame);

/// By stacks it merges the blocks' totals. By ranges it reads at most a fixed number of events.
Flame flameOf(const Run& run, const FlameOptions& options);

struct StackedBytes {
    std::string_view group; ///< The flame graph is split by this first.
    StackId stack;
    std::int64_t bytes = 0;
    std::uint64_t count = 0;
};

Flame flameOfBytes(const Run& run, std::span<const StackedBytes> held, const FlameOptions& options);

/// Whether any kernel or transfer has a stack.
bool hasLaunchStacks(const Run& run);
bool hasRanges(const Run& run);

/// A launch that counts towards the node: the longest of its largest share.
std::optional<Event> exampleOf(const Run& run, const FlameNode& node, TimeRange range);

/// All the nodes of one item together.
struct FlameTotal {
    std::uint32_t item = 0;
    std::uint32_t largestNode = 0;
    DurationNs totalNs = 0; ///< A launch under a recursive function counts once.
    std::uint64_t count = 0;
    double share = 0;
};

/// For each item that has a node, but the root; largest first, and callers before what they call.
std::vector<FlameTotal> flameTotals(const Flame& flame);

struct FlameMatches {
    std::vector<bool> items;
    std::vector<std::uint32_t> nodes; ///< Those with no match above them, largest first.
    double share = 0;                 ///< Of all the time, each launch counted once.
};

/// The nodes whose label holds the text, in any ASCII case. An empty text matches nothing.
FlameMatches searchFlame(const Flame& flame, std::string_view text);

} // namespace wg
