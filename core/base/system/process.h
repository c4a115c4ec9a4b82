#pragma once

#include "core/base/result.h"
#include "core/base/time.h"

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace wg {

/// The variable's value, or "" if it is not set.
std::string environmentValue(const char* name);

/// Where a shell would find `name`: as it is if it holds a slash, otherwise on PATH.
std::optional<std::string> findProgram(const std::string& name);

/// A null-terminated argv or envp that points into `words`.
std::vector<char*> toArgv(const std::vector<std::string>& words);

std::set<int> processIds();

struct ProcessStatus {
    std::string name;
    int parent = 0;
    std::uint32_t user = 0; ///< The effective one.
    int threads = 0;
};

/// Nothing once the process is gone.
std::optional<ProcessStatus> processStatus(int pid);

/// gettid(), which glibc has only from 2.30 on.
std::uint32_t currentThreadId();

std::set<int> threadIds(int pid);

/// By thread id.
std::map<int, std::string> threadNames(int pid);

/// Signals what `leader` has started, but not the leader: its children and all of its session, and with SIGKILL also
/// the descendants that have left the session. False if there was none.
bool signalDescendants(int leader, int signal);

struct CommandOutput {
    int status = 0; ///< The exit status, or 128+N after signal N.
    std::string out;
    std::string err;
};

/// Runs a helper program, with no shell and no input, and collects its output. It is killed after `timeoutNs`.
Result<CommandOutput> runCommand(const std::vector<std::string>& command, DurationNs timeoutNs);

/// The same, but it is killed once `check` returns an error. That is called several times a second.
Result<CommandOutput> runCommand(const std::vector<std::string>& command, const std::function<Status()>& check);

} // namespace wg
