#include "core/record/remote/server.h"

#include "core/base/system/control_socket.h"
#include "core/base/system/install.h"
#include "core/base/system/process.h"
#include "core/format/codec.h"
#include "core/record/recorder.h"
#include "core/record/remote/channel.h"

#include <array>
#include <cerrno>
#include <csignal>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

namespace wg {
namespace {

/// Beyond this the recorder is made to wait, and the target counts what it then drops.
constexpr std::size_t maxUnsentBytes = std::size_t{1} << 20;

/// A remote command starts in the user's home.
Status enterFolder(const std::string& folder)
{
    const bool inHome = folder == "~" || folder.starts_with("~/");
    if (!folder.empty() && chdir((inHome ? '.' + folder.substr(1) : folder).c_str()) != 0)
        return systemError("cannot run in " + folder);
    if (!folder.empty())
        setenv("PWD", realPath(".").c_str(), 1); // NOLINT(concurrency-mt-unsafe): there is no other thread
    return {};
}

class Server {
public:
    explicit Server(const std::function<void(const std::string&)>& say) : m_request{.overwrite = true, .announce = say}
    {}

    Status serve();

private:
    Status handle(const Chunk& message);
    Status startRecorder(const std::string& folder);
    void step();
    void feedInput();
    bool relay(UniqueFd& from, Message as);

    Channel m_channel{UniqueFd(STDIN_FILENO), UniqueFd(STDOUT_FILENO)};
    RecordRequest m_request;
    pid_t m_recorder = 0;
    UniqueFd m_input;
    UniqueFd m_output;
    UniqueFd m_recording;
    ControlLink m_control{UniqueFd()};
    std::string m_unfed;
    Status m_status;
};

Status Server::startRecorder(const std::string& folder)
{
    std::array<Result<Pipe>, 3> pipes{Pipe::open(), Pipe::open(), Pipe::open()};
    for (const Result<Pipe>& pipe : pipes)
        WG_TRY(pipe);
    auto& [input, output, recording] = pipes;
    std::array<int, 2> control{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, control.data()) != 0)
        return systemError("cannot start the recorder");
    m_control = ControlLink(UniqueFd(control[0]));
    UniqueFd recordersControl(control[1]);
    m_recorder = fork();
    if (m_recorder < 0)
        return systemError("cannot start the recorder");
    if (m_recorder == 0) {
        setsid(); // Which makes the program and its children easy to find.
        dup2(input->readEnd.get(), STDIN_FILENO);
        dup2(output->writeEnd.get(), STDOUT_FILENO);
        *input = {};
        *output = {};
        recording->readEnd = {};
        m_request.outputPath = "/dev/fd/" + std::to_string(recording->writeEnd.get());
        m_request.controlFd = recordersControl.release();
        const Status entered = enterFolder(folder);
        const RecordOutcome outcome =
            entered ? record(m_request) : RecordOutcome{.status = badUsage, .problem = entered};
        if (!outcome.problem)
            m_request.announce(outcome.problem.error().message);
        _exit(outcome.status);
    }
    std::signal(SIGPIPE, SIG_IGN); // Only now, so that the program does not inherit it.
    m_input = std::move(input->writeEnd);
    m_output = std::move(output->readEnd);
    m_recording = std::move(recording->readEnd);
    for (const UniqueFd* fd : {&m_input, &m_output, &m_recording})
        setNonBlocking(fd->get());
    return {};
}

Status Server::handle(const Chunk& message)
{
    const auto type = static_cast<Message>(message.type);
    if (type == Message::Settings) {
        const auto settings = decode<CaptureSettings>(message);
        WG_TRY(settings);
        m_request.settings = settings->at(0);
    } else if (type == Message::Command && m_recorder == 0) {
        const auto start = decode<RunStartRecord>(message);
        WG_TRY(start);
        m_request.command = start->at(0).command;
        return startRecorder(start->at(0).folder);
    } else if (type == Message::Variable && m_recorder == 0) {
        const std::size_t equals = message.payload.find('=');
        if (equals != std::string::npos) // NOLINTNEXTLINE(concurrency-mt-unsafe): there is no other thread
            setenv(message.payload.substr(0, equals).c_str(), message.payload.c_str() + equals + 1, 1);
    } else if (type == Message::SignalAll && m_recorder > 0 && !message.payload.empty()) {
        if (!signalDescendants(m_recorder, message.payload[0]))
            kill(m_recorder, SIGTERM); // It has not started the program yet, and will pass this on.
    } else if (type == Message::Input) {
        m_unfed = message.payload;
        if (m_unfed.empty())
            m_input = {};
    } else if (type == Message::Signal && m_recorder > 0 && !message.payload.empty()) {
        kill(m_recorder, message.payload[0]);
    } else if (type == Message::Control) {
        m_control.send(message.payload);
    }
    return {};
}

void Server::feedInput()
{
    if (!m_unfed.empty() && m_input) {
        const ssize_t count = write(m_input.get(), m_unfed.data(), m_unfed.size());
        if (count < 0 && errno != EAGAIN && errno != EINTR)
            m_input = {};
        if (count > 0 && m_unfed.erase(0, static_cast<std::size_t>(count)).empty())
            m_channel.send(Message::InputTaken);
    }
    if (!m_channel.isOpen())
        m_input = {};
}

/// Returns whether there was anything.
bool Server::relay(UniqueFd& from, Message as)
{
    const std::optional<std::string> bytes = from ? readSome(from.get()) : std::nullopt;
    if (!bytes)
        from = {};
    else if (!bytes->empty())
        m_channel.send(as, *bytes);
    return bytes && !bytes->empty();
}

void Server::step()
{
    const bool hasRoom = m_channel.unsentBytes() < maxUnsentBytes;
    std::array<pollfd, 6> watched{pollfd{m_control.fd(), POLLIN, 0},
                                  m_channel.reading(),
                                  m_channel.writing(),
                                  pollfd{m_unfed.empty() ? -1 : m_input.get(), POLLOUT, 0},
                                  pollfd{hasRoom ? m_output.get() : -1, POLLIN, 0},
                                  pollfd{hasRoom ? m_recording.get() : -1, POLLIN, 0}};
    poll(watched.data(), watched.size(), -1);
    for (const Chunk& message : m_channel.decode(m_channel.exchange()))
        m_status = m_status ? handle(message) : m_status;
    feedInput();
    for (const char state : m_control.receive())
        m_channel.send(Message::Control, {&state, 1});
    if (hasRoom) {
        relay(m_output, Message::Output);
        relay(m_recording, Message::Recording);
    }
}

Status Server::serve()
{
    while (m_status && (m_recorder == 0 ? m_channel.isOpen() : static_cast<bool>(m_recording)))
        step();
    if (!m_status || m_recorder == 0)
        return m_status ? Error{"serve is the far end of `warpglass record --ssh`, and got no request"} : m_status;

    // A child that the program left behind may keep its output open, so only what is there now is passed on.
    int status = 0;
    waitpid(m_recorder, &status, 0);
    while (m_channel.unsentBytes() < 2 * maxUnsentBytes && relay(m_output, Message::Output)) {
    }
    m_output = {};
    m_channel.send(Message::Exit, std::string(1, static_cast<char>(WIFSIGNALED(status) ? 128 + WTERMSIG(status)
                                                                                       : WEXITSTATUS(status))));
    while (m_channel.unsentBytes() > 0)
        step();
    return {};
}

} // namespace

Status serveRecording(const std::function<void(const std::string&)>& say)
{
    WG_TRY(writeAll(STDOUT_FILENO, std::string(remoteGreeting) + productVersion() + '\n'));
    return Server(say).serve();
}

} // namespace wg
