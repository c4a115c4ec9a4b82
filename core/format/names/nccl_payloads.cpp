#include "core/format/names/nccl_payloads.h"

#include "core/format/names/communication.h"

#include <algorithm>
#include <optional>

namespace wg {
namespace {

std::optional<std::int64_t> numberOf(const Payload& payload, std::string_view name)
{
    const auto found = std::ranges::find(payload, name, &PayloadValue::name);
    return found != payload.end() ? std::optional(found->number) : std::nullopt;
}

} // namespace

void NcclPayloads::learn(const Payload& payload)
{
    const std::int64_t id = numberOf(payload, nccl_field::communicator).value_or(0);
    if (id == 0) // A communicator that is made inside a group has no id yet.
        return;
    Communicator& communicator = m_communicators[id];
    if (const auto devices = numberOf(payload, nccl_field::devices)) {
        communicator.ranks = *devices;
        communicator.hasSeveralHere = *devices > 1;
    } else if (const auto rank = numberOf(payload, nccl_field::rank)) {
        communicator.hasSeveralHere |= communicator.rank >= 0 && communicator.rank != *rank;
        communicator.rank = *rank;
        communicator.ranks = numberOf(payload, nccl_field::ranks).value_or(0);
    }
}

NcclPayloads::Numbers NcclPayloads::describe(std::string_view rangeName, Payload& payload)
{
    const std::string_view function = ncclFunctionOf(rangeName);
    if (payload.empty() || function.empty())
        return {};
    if (!isNcclOperation(function)) {
        learn(payload);
        return {};
    }
    Numbers numbers{.bytes = static_cast<std::uint64_t>(numberOf(payload, nccl_field::bytes).value_or(0))};
    const std::int64_t id = numberOf(payload, nccl_field::communicator).value_or(0);
    const std::optional<std::int64_t> peer = numberOf(payload, nccl_field::peer);
    std::erase_if(payload, [](const PayloadValue& value) {
        return value.name == nccl_field::bytes || value.name == nccl_field::communicator ||
               value.name == nccl_field::peer;
    });
    const auto add = [&](std::string_view name, std::int64_t number) {
        payload.push_back({std::string(name), {}, number});
    };
    const bool isSent = function == "Send";
    if (peer)
        add(isSent ? argument::toRank : argument::fromRank, *peer);
    if (id == 0)
        return numbers;

    Communicator& communicator = m_communicators[id];
    add(argument::communicator, id);
    if (communicator.ranks > 0)
        add(argument::ranks, communicator.ranks);
    if (communicator.hasSeveralHere)
        return numbers;
    if (communicator.rank >= 0)
        add(argument::rank, communicator.rank);
    numbers.sequence = peer ? ++communicator.messages[{*peer, isSent}] : ++communicator.collectives;
    return numbers;
}

} // namespace wg
