#include "core/code/disassembler.h"

#include "core/base/system/file.h"
#include "core/base/system/process.h"
#include "core/base/text.h"
#include "core/code/sass_parser.h"

#include <algorithm>
#include <fmt/format.h>
#include <future>
#include <mutex>
#include <sched.h>

namespace wg {
namespace {

/// Starting nvdisasm costs as much as some 20,000 instructions, so a further run must take a good part of them over.
constexpr std::size_t smallestBatch = 8192;
constexpr std::size_t largestBatch = 65536;
constexpr DurationNs timeoutNs = 60 * second;

struct Part {
    Disassembly* function = nullptr;
    std::size_t first = 0;
    std::size_t count = 0;
};

/// The input of one run. All of it has one architecture.
using Batch = std::vector<Part>;

std::size_t workerCount()
{
    constexpr int most = 8;
    cpu_set_t allowed;
    const bool known = sched_getaffinity(0, sizeof allowed, &allowed) == 0;
    return static_cast<std::size_t>(std::clamp(known ? CPU_COUNT(&allowed) : 1, 1, most));
}

std::vector<Batch> planBatches(std::span<Disassembly> functions, std::size_t workers)
{
    std::vector<Disassembly*> ordered;
    std::size_t total = 0;
    for (Disassembly& function : functions) {
        ordered.push_back(&function);
        total += function.instructions.size();
    }
    std::ranges::stable_sort(ordered, {}, &Disassembly::architecture);
    const std::size_t rounds = total / (workers * largestBatch) + 1;
    const std::size_t batchSize = total / std::clamp<std::size_t>(total / smallestBatch, 1, workers * rounds) + 1;

    std::vector<Batch> batches;
    std::size_t room = 0;
    for (Disassembly* function : ordered) {
        for (std::size_t done = 0; done < function->instructions.size();) {
            if (room == 0 || batches.back().front().function->architecture != function->architecture) {
                batches.emplace_back();
                room = batchSize;
            }
            const std::size_t count = std::min(room, function->instructions.size() - done);
            batches.back().push_back({function, done, count});
            done += count;
            room -= count;
        }
    }
    return batches;
}

class Runner {
public:
    Runner(const std::string& nvdisasm, const std::atomic<bool>& cancelled)
        : m_nvdisasm(nvdisasm), m_cancelled(cancelled)
    {}

    /// A batch with damaged code is halved until the part at fault stands alone.
    void run(std::span<const Part> batch)
    {
        bool codeAtFault = false;
        const Status status = m_cancelled ? Error{"cancelled"} : runOnce(batch, codeAtFault);
        if (status)
            return;
        if (codeAtFault && batch.size() > 1) {
            run(batch.first(batch.size() / 2));
            run(batch.subspan(batch.size() / 2));
            return;
        }
        const std::scoped_lock lock(m_mutex);
        for (const Part& part : batch)
            part.function->status = status;
    }

private:
    Status runOnce(std::span<const Part> batch, bool& codeAtFault) const
    {
        std::string code;
        std::vector<SassPiece> pieces;
        for (const Part& part : batch) {
            code += part.function->code.substr(part.first * instructionBytes, part.count * instructionBytes);
            pieces.push_back({part.function->offset + static_cast<std::uint32_t>(part.first * instructionBytes),
                              part.function->instructions.subspan(part.first, part.count)});
        }
        const auto folder = TemporaryFolder::create();
        WG_TRY(folder);
        WG_TRY(writeFile(folder->file("code"), code));

        const std::uint32_t architecture = batch.front().function->architecture;
        const auto output =
            runCommand({m_nvdisasm, "--binary", fmt::format("SM{}{}", architecture, architecture >= 90 ? "a" : ""),
                        "--base-address", fmt::format("{:#x}", sassBaseAddress), "--no-dataflow", folder->file("code")},
                       timeoutNs);
        WG_TRY(output);
        if (output->status == 0) {
            parseSass(output->out, pieces);
            return {};
        }
        if (contains(output->err, "'binary'"))
            return Error{fmt::format("this nvdisasm does not know sm_{}. Set WARPGLASS_NVDISASM to one from the CUDA "
                                     "release that built the code",
                                     architecture)};
        codeAtFault = contains(output->err, "nvdisasm") || output->status > 128;
        const std::string_view complaint = std::string_view(output->err).substr(0, output->err.find('\n'));
        const std::string_view cause = trim(complaint.substr(complaint.find(':') + 1));
        return Error{fmt::format("nvdisasm could not read the code, which may be damaged ({})",
                                 cause.empty() ? fmt::format("status {}", output->status)
                                               : std::string(cause.substr(0, cause.find(" at address"))))};
    }

    const std::string& m_nvdisasm;
    const std::atomic<bool>& m_cancelled;
    std::mutex m_mutex;
};

} // namespace

void disassemble(const std::string& nvdisasm, std::span<Disassembly> functions, const std::atomic<bool>& cancelled)
{
    const std::size_t workers = workerCount();
    const std::vector<Batch> batches = planBatches(functions, workers);
    Runner runner(nvdisasm, cancelled);
    std::atomic<std::size_t> next = 0;
    const auto work = [&] {
        for (std::size_t i = next++; i < batches.size(); i = next++)
            runner.run(batches[i]);
    };
    std::vector<std::future<void>> others;
    for (std::size_t i = 1; i < std::min(workers, batches.size()); ++i)
        others.push_back(std::async(std::launch::async, work));
    work();
    for (std::future<void>& other : others)
        other.get();
}

} // namespace wg
