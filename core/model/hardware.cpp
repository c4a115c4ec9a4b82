#include "core/model/hardware.h"

#include "core/base/text.h"
#include "core/format/names/track_names.h"
#include "core/model/coverage.h"

namespace wg {
namespace {

struct Entry {
    std::uint32_t capability; ///< 86 is compute capability 8.6.
    Chip chip;
    unsigned pcieGeneration; ///< 0 for a GPU that shares the host's memory.
};

// clang-format off
/// From NVIDIA's architecture papers and data sheets.
constexpr auto chips = std::to_array<Entry>({
    //     FP32 FP64   FP16  BF16  TF32    FP8    FP4   INT8    PCIe
    { 70, { 64, 32, { 1024,    0,    0,     0,     0,     0}}, 3}, // V100
    { 75, { 64,  2, { 1024,    0,    0,     0,     0,  2048}}, 3}, // T4, RTX 20
    { 80, { 64, 32, { 2048, 2048, 1024,     0,     0,  4096}}, 4}, // A100
    { 86, {128,  2, { 1024, 1024,  512,     0,     0,  2048}}, 4}, // A40, RTX 30
    { 87, {128,  2, { 2048, 2048, 1024,     0,     0,  4096}}, 0}, // Orin
    { 89, {128,  2, { 1024, 1024,  512,  2048,     0,  2048}}, 4}, // L4, L40S, RTX 40
    { 90, {128, 64, { 4096, 4096, 2048,  8192,     0,  8192}}, 5}, // H100, H200
    {100, {128, 64, { 8192, 8192, 4096, 16384, 32768, 16384}}, 5}, // B200
    {103, {128,  2, { 8192, 8192, 4096, 16384, 49152,   512}}, 5}, // B300
    {120, {128,  2, { 1024, 1024,  512,  2048,  4096,  2048}}, 5}, // RTX PRO, RTX 50
});
// clang-format on

/// Of what a link signals; the rest goes to its packets' headers.
constexpr double usefulLinkShare = 0.8;

/// Cards whose tensor cores have only a share of their chip's rate, by a word of their name.
constexpr auto slowerCards = std::to_array<std::pair<std::string_view, double>>({{"GTX", 0},
                                                                                 {"MX450", 0},
                                                                                 {"MX550", 0},
                                                                                 {"T400", 0},
                                                                                 {"T500", 0},
                                                                                 {"T550", 0},
                                                                                 {"T600", 0},
                                                                                 {"T1000", 0},
                                                                                 {"T1200", 0},
                                                                                 {"T2000", 0},
                                                                                 {"A10G", 0.5},
                                                                                 {"L20", 0.5},
                                                                                 {"L40", 0.5},
                                                                                 {"H20", 0.25},
                                                                                 {"H20-3e", 0.25}});

struct Card {
    std::string_view name; ///< The end of it, but for a size of memory.
    double boostMhz;
    double gigabytesPerSecond;
};

constexpr auto cards = std::to_array<Card>({{"V100-SXM2", 1530, 900},
                                            {"Tesla T4", 1590, 320},
                                            {"A100-SXM4-80GB", 1410, 2039},
                                            {"A100 80GB PCIe", 1410, 1935},
                                            {"A100-SXM4-40GB", 1410, 1555},
                                            {"A100-PCIE-40GB", 1410, 1555},
                                            {"NVIDIA L40S", 2520, 864},
                                            {"H100 80GB HBM3", 1980, 3350},
                                            {"H100 PCIe", 1755, 2000},
                                            {"NVIDIA H200", 1980, 4800}});

const Card* cardOf(const DeviceRecord& gpu)
{
    const auto card = std::ranges::find_if(cards, [&](const Card& each) {
        return gpu.name.ends_with(each.name) || contains(gpu.name, std::string(each.name) + '-');
    });
    return card != cards.end() ? &*card : nullptr;
}

Chip chipOf(const Entry& entry, const std::string& name)
{
    Chip chip = entry.chip;
    chip.tensorOperations.back() = chip.tensorOperations.front(); // FP16 with sums in FP16.
    for (const auto& [word, share] : slowerCards) {
        if (!contains(' ' + name + ' ', ' ' + std::string(word) + ' '))
            continue;
        for (auto& operations : chip.tensorOperations)
            operations *= share;
    }
    if (contains(name, "GeForce")) { // They keep sums in FP32 at half the rate.
        for (const TensorType type : {TensorType::Fp16, TensorType::Bf16, TensorType::Tf32, TensorType::Fp8})
            chip.tensorOperations.at(static_cast<std::size_t>(type)) /= 2;
    }
    return chip;
}

float peakOf(const Track* track)
{
    return track && !track->points.empty() ? std::ranges::max(track->points, {}, &TrackPoint::value).value : 0;
}

/// The median over the time of the GPU's work. NVML is read nine times a second, so in a short run it may show only an
/// idle GPU's clock.
std::uint32_t clockKhz(const Track* track, TimeRange work, std::uint32_t nominalKhz)
{
    constexpr DurationNs shortestWorkNs = 500 * millisecond;
    std::map<float, DurationNs> heldNs;
    DurationNs leftNs = 0;
    for (std::size_t i = 0; track && work.length() >= shortestWorkNs && i < track->points.size(); ++i) {
        const TimeRange held{track->points[i].timeNs,
                             i + 1 < track->points.size() ? track->points[i + 1].timeNs : work.end};
        if (const float hertz = track->points[i].value; hertz >= 500.0 * nominalKhz) {
            heldNs[hertz] += held.intersected(work).length();
            leftNs += held.intersected(work).length();
        }
    }
    float hertz = peakOf(track);
    for (auto at = heldNs.begin(); leftNs > 0 && at != heldNs.end(); leftNs -= 2 * (at++)->second)
        hertz = at->first;
    return hertz > 0 && hertz < 1e11 && hertz >= 500.0 * nominalKhz ? static_cast<std::uint32_t>(hertz / 1e3)
                                                                    : nominalKhz;
}

Hardware describeHardware(const Run& run, DeviceId device)
{
    Hardware hardware{run[device]};
    DeviceRecord& gpu = hardware.gpu;
    const TimeRange work = Coverage::of(run).workSpan(device).value_or(TimeRange());
    gpu.smClockKhz = clockKhz(run.track(track::smClock, device), work, gpu.smClockKhz);
    gpu.memoryClockKhz = clockKhz(run.track(track::memoryClock, device), work, gpu.memoryClockKhz);

    double linkBytesPerSecond = peakOf(run.track(track::pcieSpeed, device));
    hardware.isLinkMeasured = linkBytesPerSecond > 0;
    const auto entry =
        std::ranges::find(chips, std::uint64_t{gpu.computeMajor} * 10 + gpu.computeMinor, &Entry::capability);
    if (entry != chips.end()) {
        hardware.chip = chipOf(*entry, gpu.name);
        if (!hardware.isLinkMeasured)
            linkBytesPerSecond = track::pcieBytesPerSecond(entry->pcieGeneration, 16);
    }
    if (linkBytesPerSecond > 0)
        hardware.linkBytesPerNs = usefulLinkShare * linkBytesPerSecond / second;
    return hardware;
}

} // namespace

double Chip::tensorAdvantage(TensorType type) const
{
    return tensorOperations.at(static_cast<std::size_t>(type)) / (2 * fp32Lanes);
}

std::optional<double> Hardware::flopsPerSecond(std::optional<TensorType> type) const
{
    const Card* card = cardOf(gpu);
    const double hertz = gpu.smClockKhz != 0 ? 1e3 * gpu.smClockKhz : card ? 1e6 * card->boostMhz : 0;
    const double perCycle = !chip  ? 0
                            : type ? chip->tensorOperations.at(static_cast<std::size_t>(*type))
                                   : 2 * chip->fp32Lanes;
    const double peak = perCycle * gpu.smCount * hertz;
    return peak > 0 ? std::optional(peak) : std::nullopt;
}

std::optional<double> Hardware::bytesPerSecond() const
{
    if (gpu.memoryClockKhz != 0 && gpu.memoryBusBits != 0)
        return 2e3 * gpu.memoryClockKhz * gpu.memoryBusBits / 8;
    const Card* card = cardOf(gpu);
    return card ? std::optional(1e9 * card->gigabytesPerSecond) : std::nullopt;
}

const Hardware& Hardware::of(const Run& run, DeviceId device)
{
    return run.derived.get<std::vector<Hardware>>([&] {
        std::vector<Hardware> all;
        for (std::size_t i = 0; i < run.devices.size(); ++i)
            all.push_back(describeHardware(run, DeviceId(i)));
        return all;
    })[device.index()];
}

DeviceRecord gpuOf(const Run& run, const Kernel& kernel)
{
    DeviceRecord gpu = Hardware::of(run, kernel.device).gpu;
    gpu.smCount = kernel.shape.smLimit != 0 ? kernel.shape.smLimit : gpu.smCount;
    return gpu;
}

} // namespace wg
