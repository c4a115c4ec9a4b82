#include "core/record/remote/client.h"

#include "core/base/system/control_socket.h"
#include "core/base/system/install.h"
#include "core/base/text.h"
#include "core/format/codec.h"
#include "core/format/compression.h"
#include "core/format/file_header.h"
#include "core/format/pause_protocol.h"
#include "core/format/recording_writer.h"
#include "core/record/pause_control.h"
#include "core/record/remote/channel.h"
#include "core/record/remote/ssh_process.h"

#include <algorithm>
#include <array>
#include <unistd.h>

namespace wg {
namespace {

constexpr int sshFailed = 255;
constexpr DurationNs patienceAfterKillNs = 5 * second;

Result<std::string> assignmentOf(const std::string& variable)
{
    if (variable.empty() || variable[0] == '=')
        return Error{"--ssh-env takes NAME or NAME=VALUE"};
    if (contains(variable, "="))
        return variable;
    for (const std::string& name : {remoteVariablePrefix + variable, variable}) {
        if (const char* value = std::getenv(name.c_str())) // NOLINT(concurrency-mt-unsafe): there is no other thread
            return variable + '=' + value;
    }
    return Error{"--ssh-env: " + variable + " is not set here"};
}

class Client {
public:
    Client(const RemoteHost& host, const RecordRequest& request, SshProcess& ssh, RecordingWriter& file)
        : m_host(host), m_request(request), m_ssh(ssh), m_file(file), m_channel(ssh.takeOutput(), ssh.takeInput())
    {}

    RecordOutcome run();

private:
    Status step();
    Status greet(std::string& arrived);
    Status handle(const Chunk& message);
    Status store(std::string_view bytes);
    Error explainSilence(int sshStatus) const;

    const RemoteHost& m_host;
    const RecordRequest& m_request;
    SshProcess& m_ssh;
    RecordingWriter& m_file;
    Channel m_channel;
    std::string m_beforeGreeting;
    bool m_greeted = false;
    bool m_mayReadInput = false;
    std::size_t m_headerLeft = sizeof(FileHeader);
    FrameSplitter m_recording;
    bool m_started = false;
    ControlServer m_control{capturingState};
    std::optional<int> m_exitStatus;
    std::optional<TimeNs> m_silentSinceKillNs;
};

/// Takes the greeting, and all before it, out of `arrived`.
Status Client::greet(std::string& arrived)
{
    m_beforeGreeting += std::exchange(arrived, {});
    const std::size_t start = m_beforeGreeting.find(remoteGreeting);
    const std::size_t end = m_beforeGreeting.find('\n', start);
    if (end == std::string::npos)
        return m_beforeGreeting.size() < (1U << 20) ? Status()
                                                    : Error{m_host.destination + " does not answer as Warpglass does"};
    const std::string version =
        m_beforeGreeting.substr(start + remoteGreeting.size(), end - start - remoteGreeting.size());
    if (version != productVersion())
        return Error{m_host.destination + " has Warpglass " + version + ", and this is " + productVersion() +
                     ". Install the same version there, or name it with --ssh-warpglass"};
    arrived = m_beforeGreeting.substr(end + 1);
    m_greeted = m_mayReadInput = true;
    m_channel.send(Message::Settings, encodeOne(m_request.settings).payload);
    for (const std::string& variable : m_host.variables) {
        const auto assignment = assignmentOf(variable);
        WG_TRY(assignment);
        m_channel.send(Message::Variable, *assignment);
    }
    m_channel.send(Message::Command,
                   encodeOne(RunStartRecord{.command = m_request.command, .folder = m_host.folder}).payload);
    return {};
}

/// The file takes its name only once the program runs, so a failed start overwrites nothing.
Status Client::store(std::string_view bytes)
{
    const std::size_t skipped = std::min(m_headerLeft, bytes.size());
    m_headerLeft -= skipped;
    m_recording.append(bytes.substr(skipped));
    while (true) {
        const auto frame = m_recording.next();
        WG_TRY(frame);
        if (!*frame)
            return {};
        auto chunk = unpackFrame(**frame);
        WG_TRY(chunk);
        m_file.write(std::move(*chunk));
        if (!std::exchange(m_started, true)) {
            m_control.listenFor(m_file.currentPath());
            WG_TRY(m_file.commit());
        }
    }
}

Status Client::handle(const Chunk& message)
{
    const auto type = static_cast<Message>(message.type);
    if (type == Message::Recording)
        return store(message.payload);
    if (type == Message::InputTaken)
        m_mayReadInput = true;
    else if (type == Message::Output && !writeAll(STDOUT_FILENO, message.payload))
        m_channel.send(Message::Signal, std::string(1, SIGTERM)); // Our reader has gone, as under `| head`.
    else if (type == Message::Control && !message.payload.empty())
        m_control.setState(message.payload[0]);
    else if (type == Message::Exit && !message.payload.empty())
        m_exitStatus = static_cast<unsigned char>(message.payload[0]);
    return {};
}

Status Client::step()
{
    std::array<pollfd, 4> watched{pollfd{m_mayReadInput ? STDIN_FILENO : -1, POLLIN, 0},
                                  pollfd{m_ssh.signalFd(), POLLIN, 0}, m_channel.reading(), m_channel.writing()};
    poll(watched.data(), watched.size(), PauseControl::intervalNs / millisecond);
    if (const std::string requests = m_control.receive(); !requests.empty())
        m_channel.send(Message::Control, requests);
    while (const auto signal = m_ssh.nextSignal()) {
        if (!m_greeted)
            return Error{"stopped before " + m_host.destination + " answered"};
        m_channel.send(signal->toAll ? Message::SignalAll : Message::Signal,
                       std::string(1, static_cast<char>(signal->number)));
        if (signal->number == SIGKILL && !m_silentSinceKillNs)
            m_silentSinceKillNs = steadyClockNs();
    }
    if (watched[0].revents != 0) {
        if (const std::optional<std::string> input = readSome(STDIN_FILENO); !input || !input->empty()) {
            m_channel.send(Message::Input, input.value_or(""));
            m_mayReadInput = false;
        }
    }
    std::string arrived = m_channel.exchange();
    if (m_silentSinceKillNs && !arrived.empty())
        m_silentSinceKillNs = steadyClockNs();
    if (!m_greeted)
        WG_TRY(greet(arrived));
    for (const Chunk& message : m_channel.decode(arrived))
        WG_TRY(handle(message));
    return {};
}

Error Client::explainSilence(int sshStatus) const
{
    if (m_greeted)
        return {"the connection to " + m_host.destination + " was lost. The program may still be running there" +
                (m_started ? "; " + m_request.outputPath + " holds what came before" : "")};
    if (sshStatus == sshFailed)
        return {"ssh could not reach " + m_host.destination + ": check that `" +
                shellQuote({"ssh", m_host.destination}) + "` works"};
    return {m_host.destination + " has no working `" + m_host.program +
            "` on the PATH of its ssh commands. Install Warpglass " + productVersion() +
            " there (the wheel or the recorder archive is enough), or name it with --ssh-warpglass"};
}

RecordOutcome Client::run()
{
    Status problem;
    const auto gaveUp = [this] {
        return m_silentSinceKillNs && steadyClockNs() - *m_silentSinceKillNs > patienceAfterKillNs;
    };
    while (problem && m_channel.isOpen() && !m_exitStatus && !gaveUp())
        problem = step();
    if (!problem && m_greeted) { // The program would otherwise run on unrecorded, with nobody watching.
        m_channel.send(Message::Signal, std::string(1, SIGTERM));
        m_channel.exchange();
    }
    const int sshStatus = m_ssh.finish();
    RecordOutcome outcome{.status = m_exitStatus.value_or(badUsage), .ran = m_started, .problem = problem};
    if (problem && !m_exitStatus) {
        outcome.problem = explainSilence(sshStatus);
        outcome.status = m_greeted || sshStatus == sshFailed ? sshFailed : badUsage;
    } else if (const Status written = m_file.status(); !written) {
        outcome.problem = Error{m_request.outputPath + " is cut short: " + written.error().message};
    }
    return outcome;
}

Status checkRequest(const RemoteHost& host, const RecordRequest& request)
{
    const auto isOdd = [](char c) {
        return static_cast<unsigned char>(c) <= ' ' || contains("'\"`$\\;&<>|(){}", {&c, 1});
    };
    if (host.destination.empty() || host.destination[0] == '-' ||
        std::any_of(host.destination.begin(), host.destination.end(), isOdd))
        return Error{"--ssh: \"" + host.destination + "\" is not a host name. Put ssh's options in ~/.ssh/config"};
    if (request.command.empty())
        return Error{"no program was given: warpglass record --ssh HOST -- PROGRAM [ARG...]"};
    for (const std::string& variable : host.variables)
        WG_TRY(assignmentOf(variable));
    return {};
}

} // namespace

RecordOutcome recordRemotely(const RemoteHost& host, const RecordRequest& request)
{
    SshProcess ssh;
    const Status valid = checkRequest(host, request);
    const auto file = valid ? RecordingWriter::prepare(request.outputPath, request.overwrite) : valid.error();
    // The remote shell expands a leading "~/", which is how users name an install in their home.
    const bool inHome = host.program.starts_with("~/");
    const Status ready =
        file ? ssh.start(host.destination,
                         (inHome ? "~/" : "") + shellQuote({host.program.substr(inHome ? 2 : 0), "serve"}))
             : file.error();
    return ready ? Client(host, request, ssh, **file).run() : RecordOutcome{.status = badUsage, .problem = ready};
}

} // namespace wg
