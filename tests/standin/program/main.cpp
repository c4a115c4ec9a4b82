#include "tests/standin/program/script.h"

#include <nvtx3/nvToolsExt.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>
#include <map>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

namespace standin {
namespace {

/// Those still running at exit() are left to run, as a real program's are.
struct Threads : std::vector<std::thread> {
    ~Threads()
    {
        for (std::thread& thread : *this)
            thread.detach();
    }
};

thread_local Threads threads;
std::atomic<long> clockStepSeconds = 0;

int numberOf(const Step& step)
{
    return std::stoi(step.operand());
}

void say(std::FILE* file, const Step& step)
{
    std::string line;
    for (const std::string& word : std::span(step.words).subspan(1))
        line += (line.empty() ? "" : " ") + (word == "PID" ? std::to_string(getpid()) : word);
    std::fprintf(file, "%s\n", line.c_str());
    std::fflush(file);
}

void join(const Step& /*step*/ = {})
{
    for (std::thread& thread : threads)
        thread.join();
    threads.clear();
}

void startThread(const Step& step)
{
    threads.emplace_back([&step] {
        if (!step.operand().empty())
            nvtxNameOsThreadA(static_cast<std::uint32_t>(syscall(SYS_gettid)), step.operand().c_str());
        run(step.body);
        join();
    });
}

void execute(const Step& step)
{
    execl("/proc/self/exe", "standin-program", toText(step.body).c_str(), nullptr);
    fail("exec failed");
}

void startChild(const Step& step)
{
    if (fork() != 0)
        return;
    if (step.verb() == "spawn")
        execute(step);
    run(step.body);
    std::exit(0);
}

void waitForChildren(const Step& /*step*/)
{
    for (int status = 0; wait(&status) > 0;) {
        if (WIFEXITED(status) && WEXITSTATUS(status) != 0)
            fail("a child failed");
    }
}

void repeat(const Step& step)
{
    for (int left = numberOf(step); left > 0; --left)
        run(step.body);
}

void range(const Step& step)
{
    const std::string name = step.operand();
    const std::string domainName = step.option("domain");
    nvtxDomainHandle_t domain = domainName.empty() ? nullptr : nvtxDomainCreateA(domainName.c_str());
    nvtxEventAttributes_t event{.version = NVTX_VERSION, .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE};
    event.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
    if (domain) {
        event.message.registered = nvtxDomainRegisterStringA(domain, name.c_str());
        nvtxDomainRangePushEx(domain, &event);
        run(step.body);
        nvtxDomainRangePop(domain);
    } else if (step.has("spanning")) {
        const nvtxRangeId_t id = nvtxRangeStartA(name.c_str());
        run(step.body);
        nvtxRangeEnd(id);
    } else {
        nvtxRangePushA(name.c_str());
        run(step.body);
        nvtxRangePop();
    }
}

void numberedRanges(const Step& step)
{
    for (int number = numberOf(step); number > 0; --number) {
        nvtxRangePushA(("request " + std::to_string(number)).c_str());
        if (!step.has("open"))
            nvtxRangePop();
    }
}

void readLine(const Step& /*step*/)
{
    for (int c = std::getchar(); c != EOF && c != '\n';)
        c = std::getchar();
}

void raiseSignal(const Step& step)
{
    const rlimit noCore{};
    setrlimit(RLIMIT_CORE, &noCore);
    std::raise(numberOf(step));
}

void closeFiles(const Step& /*step*/)
{
    constexpr int mostFiles = 4096; // closefrom() needs glibc 2.34.
    for (int file = STDERR_FILENO + 1; file < mostFiles; ++file)
        close(file);
}

} // namespace

void run(const std::vector<Step>& steps)
{
    static const auto& commands = *new std::map<std::string_view, void (*)(const Step&)>{
        {"repeat", repeat},
        {"range", range},
        {"ranges", numberedRanges},
        {"step-clock", [](const Step& s) { clockStepSeconds += numberOf(s); }},
        {"mark", [](const Step& s) { nvtxMarkA(s.operand().c_str()); }},
        {"thread", startThread},
        {"join", join},
        {"fork", startChild},
        {"spawn", startChild},
        {"exec", execute},
        {"wait", waitForChildren},
        {"sleep", [](const Step& s) { std::this_thread::sleep_for(std::chrono::milliseconds(numberOf(s))); }},
        {"print", [](const Step& s) { say(stdout, s); }},
        {"warn", [](const Step& s) { say(stderr, s); }},
        {"read", readLine},
        {"close-files", closeFiles},
        {"exit", [](const Step& s) { std::exit(numberOf(s)); }},
        {"_exit", [](const Step& s) { _exit(numberOf(s)); }},
        {"signal", raiseSignal},
    };
    for (const Step& step : steps) {
        if (const auto command = commands.find(step.verb()); command != commands.end())
            command->second(step);
        else if (!runOnGpu(step))
            fail("there is no command \"" + step.verb() + '"');
    }
}

} // namespace standin

/// Stands in for the C library's, for all code in this process.
extern "C" int clock_gettime(clockid_t clock, timespec* time) noexcept
{
    static const auto real = reinterpret_cast<int (*)(clockid_t, timespec*)>(dlsym(RTLD_NEXT, "clock_gettime"));
    const int result = real(clock, time);
    time->tv_sec += clock == CLOCK_REALTIME ? standin::clockStepSeconds.load() : 0;
    return result;
}

int main(int argc, char** argv)
{
    try {
        const std::vector<standin::Step> script = standin::parse({argv + 1, argv + argc});
        standin::run(script);
        standin::join();
    } catch (const std::exception& error) {
        std::fprintf(stderr, "standin-program: %s\n", error.what());
        return 70;
    }
}
