#pragma once

#include "core/capture/cupti/subscription.h"

namespace wg {

/// The arguments of a kernel launch, whichever driver function made it. The runtime's launches end in these too.
struct LaunchCall {
    const CUpti_CallbackData& call;
    CUfunction function = nullptr;
    std::array<std::uint32_t, 3> grid{};
    std::array<std::uint32_t, 3> block{};
    std::uint32_t dynamicSharedBytes = 0;
    bool cooperative = false;
    void** parameters = nullptr; ///< Null if they are passed as one buffer.
    void** extra = nullptr;      ///< The driver's list of keys and values, which names that buffer.

    bool entering() const { return call.callbackSite == CUPTI_API_ENTER; }
};

/// Calls `handler` on entry to and exit from every kernel launch. That slows each launch, so a collector that may
/// never need it subscribes as dormant, and gives the returned functions to a CallbackSwitch.
std::vector<ApiFunction> onLaunch(Subscription& subscription, const std::function<void(const LaunchCall&)>& handler,
                                  bool dormant = false);

/// Calls `handler` when one of the program's own waits for the GPU returns. It is dormant.
std::vector<ApiFunction> afterWait(Subscription& subscription, const std::function<void(CUcontext)>& handler);

/// A kernel or a graph that is about to be launched.
struct LaunchedWork {
    const void* handle = nullptr;
    const char* symbol = nullptr; ///< Null for a graph.
    std::uint32_t correlation = 0;
};

/// Calls `handler` on entry to every launch of a kernel or a graph. It is dormant.
std::vector<ApiFunction> beforeWork(Subscription& subscription,
                                    const std::function<void(const LaunchedWork&)>& handler);

/// Of the functions that begin to capture, or to recapture, a stream into a graph.
constexpr std::string_view beginCapturePrefix = "cuStreamBegin";

/// What a call that gives the GPU work, or changes its memory, does when it launches no single kernel.
enum class OtherWork : std::uint8_t { Graph, Capture, Memory };
void onOtherWork(Subscription& subscription, const std::function<void(const CUpti_CallbackData&, OtherWork)>& handler);

/// On entry to each call that gives the GPU work, copies too. The handler is dormant.
std::vector<ApiFunction> beforeSubmission(Subscription& subscription, const std::function<void()>& handler);

} // namespace wg
