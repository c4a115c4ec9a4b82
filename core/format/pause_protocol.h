#pragma once

#include "core/base/system/file.h"
#include "core/base/time.h"
#include "core/format/chunk.h"

#include <cstdlib>

// Pause and Resume. A user sends the wanted state to the recorder's control socket. The recorder keeps a file in its
// private folder while the capture is paused, which every target polls, so one that starts later finds it too. Once all
// have answered, the recorder announces the new state.

namespace wg {

constexpr char pausedState = 'P';
constexpr char capturingState = 'C';

/// Holds the time at which the pause began, in decimal.
inline std::string pauseFileIn(const std::string& captureFolder)
{
    return captureFolder + "/paused";
}

/// When the user paused the capture; 0 if it is not paused.
inline TimeNs userPauseStart(const std::string& captureFolder)
{
    const auto text = readFile(pauseFileIn(captureFolder));
    return text ? std::strtoll(text->c_str(), nullptr, 10) : 0;
}

/// The target has paused or resumed. Never stored.
struct PauseFollowedRecord {
    static constexpr auto type = static_cast<ChunkType>(1040);
    bool paused = false;

    static void columns(auto& c) { c.plain(&PauseFollowedRecord::paused); }
};

} // namespace wg
