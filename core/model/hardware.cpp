#include "core/model/hardware.h"

#include <array>

namespace wg {
namespace {

struct Chip {
    std::uint32_t firstCapability; ///< 86 is compute capability 8.6.
    ChipRates rates;
};

constexpr auto chips = std::to_array<Chip>({
    {0, {32, 7.5, 12}},  // Volta
    {71, {2, 1.5, 12}},  // Turing
    {80, {32, 7.5, 24}}, // A100
    {81, {2, 1.5, 24}},  // Other Ampere, and Ada
    {90, {64, 7.5, 50}}, // Hopper, B200
    {101, {2, 1.5, 50}}, // Other Blackwell
});

} // namespace

ChipRates ratesOf(const DeviceRecord& device)
{
    const std::uint64_t capability = std::uint64_t{device.computeMajor} * 10 + device.computeMinor;
    ChipRates rates;
    for (const Chip& chip : chips)
        rates = chip.firstCapability <= capability ? chip.rates : rates;
    return rates;
}

} // namespace wg
