#include "core/load/json/collective_arguments.h"

#include "core/base/hash.h"
#include "core/base/text.h"
#include "core/format/names/communication.h"
#include "core/load/json/json_numbers.h"

#include <algorithm>
#include <numeric>

namespace wg {
namespace {

/// By a part of PyTorch's name without its underscores, which has changed between versions. The first that fits counts.
constexpr auto operations =
    std::to_array<std::pair<std::string_view, std::string_view>>({{"allreduce", "AllReduce"},
                                                                  {"barrier", "AllReduce"},
                                                                  {"allgather", "AllGather"},
                                                                  {"reducescatter", "ReduceScatter"},
                                                                  {"alltoall", "AlltoAll"},
                                                                  {"broadcast", "Broadcast"},
                                                                  {"reduce", "Reduce"},
                                                                  {"gather", "Gather"},
                                                                  {"scatter", "Scatter"},
                                                                  {"send", "Send"},
                                                                  {"recv", "Recv"}});

/// By the start of the name of a ScalarType.
constexpr auto sizes = std::to_array<std::pair<std::string_view, std::int64_t>>({{"Float8", 1},
                                                                                 {"Byte", 1},
                                                                                 {"Char", 1},
                                                                                 {"Bool", 1},
                                                                                 {"Half", 2},
                                                                                 {"BFloat16", 2},
                                                                                 {"Short", 2},
                                                                                 {"Float", 4},
                                                                                 {"Int", 4},
                                                                                 {"Double", 8},
                                                                                 {"Long", 8},
                                                                                 {"ComplexFloat", 8},
                                                                                 {"ComplexDouble", 16}});

std::uint64_t hashOf(std::uint64_t hash, std::string_view text)
{
    return std::accumulate(text.begin(), text.end(), hash,
                           [](std::uint64_t sum, unsigned char c) { return mixHash(sum, c); });
}

} // namespace

std::uint32_t collectiveArguments(const JsonEvent& kernel, Trace& trace)
{
    if (kernel.collective.empty())
        return 0;
    std::string name(kernel.collective);
    std::erase(name, '_');
    const auto known = std::ranges::find_if(operations, [&](const auto& each) { return contains(name, each.first); });
    const std::string_view operation = known != operations.end() ? known->second : kernel.collective;
    const auto size =
        std::ranges::find_if(sizes, [&](const auto& each) { return kernel.elementType.starts_with(each.first); });
    const auto countOf = [](std::string_view text) {
        return std::clamp<std::int64_t>(scaledNumber(text).value_or(0), 0, std::int64_t{1} << 56);
    };
    const std::int64_t ranks = smallNumber(kernel.groupSize);

    // As NCCL counts it: one rank's block. A rank that only sends or only receives has 0 on the other side.
    const auto [fewer, more] = std::minmax({countOf(kernel.elementsIn), countOf(kernel.elementsOut)});
    const std::int64_t elements =
        (fewer > 0 ? fewer : more) / (operation == "AlltoAll" ? std::max<std::int64_t>(ranks, 1) : 1);

    ArgumentsRecord arguments;
    const auto add = [&](std::string_view key, std::int64_t number) {
        if (number != 0)
            arguments.add(trace.names.id(key), 0, number);
    };
    arguments.add(trace.names.id(argument::operation), trace.names.id(operation), 0);
    add(argument::bytes, size != sizes.end() ? elements * size->second : 0);
    add(argument::ranks, ranks);
    if (!kernel.groupName.empty())
        add(argument::communicator, static_cast<std::int64_t>(hashOf(hashOf(1, kernel.groupName), kernel.groupRanks)));
    return trace.argumentsId(arguments);
}

} // namespace wg
