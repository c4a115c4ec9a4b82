#pragma once

#include "core/record/recorder.h"

namespace wg {

struct RemoteHost {
    std::string destination;            ///< As ssh takes it: a name from the user's config, or user@host.
    std::string program = "warpglass";  ///< The remote install.
    std::string folder;                 ///< To run in; empty for the user's home.
    std::vector<std::string> variables; ///< NAME=VALUE, or NAME for its value here. They are not recorded.
};

/// Like record(), but the program runs on another machine, reached through the system's ssh, and the recording is
/// streamed to a local file. A lost connection leaves that file cut but valid, with status 255.
RecordOutcome recordRemotely(const RemoteHost& host, const RecordRequest& request);

} // namespace wg
