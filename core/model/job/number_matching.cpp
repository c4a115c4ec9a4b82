#include "core/format/job_hosts.h"
#include "core/format/names/communication.h"
#include "core/model/job/meetings.h"

#include <numeric>

namespace wg {
namespace {

/// A communicator's collectives, or its messages from one rank to another.
struct ChannelKey {
    std::int64_t communicator = 0;
    std::uint32_t launch = 0;
    std::int32_t from = -1;
    std::int32_t to = -1;

    auto operator<=>(const ChannelKey&) const = default;
};

/// One rank's exchanges in a channel.
struct Side {
    std::uint32_t rank = 0;
    bool isReceiver = false;
    std::vector<std::uint32_t> exchanges;
    std::size_t next = 0;
};

/// MPI's communicators get the same ids in every launch of a program. So if several processes were one rank, the first
/// of them belongs with the first of each other rank.
std::vector<std::uint32_t> launchesOf(const Ranks& ranks)
{
    std::vector<std::size_t> byStart(ranks.size());
    std::iota(byStart.begin(), byStart.end(), 0);
    std::ranges::stable_sort(byStart, {}, [&](std::size_t i) { return ranks[i]->time.span.begin; });
    std::map<std::int32_t, std::uint32_t> seen;
    std::vector<std::uint32_t> launches(ranks.size());
    for (const std::size_t i : byStart) {
        const auto type = std::ranges::find_if(ranks[i]->types,
                                               [](const ExchangeType& each) { return each.isMpi && each.rank >= 0; });
        if (type != ranks[i]->types.end())
            launches[i] = seen[type->rank]++;
    }
    return launches;
}

std::map<ChannelKey, std::vector<Side>> sortIntoChannels(const Ranks& ranks)
{
    const std::vector<std::uint32_t> launches = launchesOf(ranks);
    std::map<ChannelKey, std::vector<Side>> channels;
    for (std::uint32_t r = 0; r < ranks.size(); ++r) {
        const RankDigest& rank = *ranks[r];
        std::vector<std::vector<Side>*> channelOfType(rank.types.size());
        for (std::uint32_t e = 0; e < rank.exchanges.size(); ++e) {
            const Exchange& exchange = rank.exchanges[e];
            const ExchangeType& type = rank.typeOf(exchange);
            const bool isMessage = type.role != ExchangeRole::Collective;
            const bool isReceiver = type.role == ExchangeRole::Receive;
            if (exchange.sequence == 0 || !type.isFinished || (isMessage && (type.rank < 0 || type.rank == type.peer)))
                continue;
            std::vector<Side>*& sides = channelOfType[exchange.type];
            if (!sides) {
                ChannelKey key{type.communicator, type.isMpi ? launches[r] : 0};
                if (isMessage)
                    std::tie(key.from, key.to) =
                        isReceiver ? std::pair(type.peer, type.rank) : std::pair(type.rank, type.peer);
                sides = &channels[key];
                if (sides->empty() || sides->back().rank != r)
                    sides->push_back({r, isReceiver});
            }
            sides->back().exchanges.push_back(e);
        }
    }
    return channels;
}

} // namespace

std::vector<std::uint32_t> clocksOf(const Run& run, const Ranks& ranks)
{
    // Processes of no known host share a clock if they are from one recorder, and may not if they are from traces.
    std::map<std::string, std::uint32_t> hosts;
    std::vector<std::uint32_t> clocks;
    for (const auto& rank : ranks) {
        std::string host = hostOf(run.start, run[rank->time.process]);
        if (host.empty() && !run.start.producer.starts_with("warpglass") && !run.start.producer.starts_with("Nsight"))
            host = ',' + std::to_string(rank->time.process.index());
        clocks.push_back(hosts.try_emplace(host, static_cast<std::uint32_t>(hosts.size())).first->second);
    }
    return clocks;
}

void matchByNumber(const Run& run, const Ranks& ranks, Meetings& meetings)
{
    const std::vector<std::uint32_t> clocks = clocksOf(run, ranks);
    std::vector<Participant> participants;
    for (auto& [key, sides] : sortIntoChannels(ranks)) {
        if (sides.size() < 2)
            continue;
        std::ranges::stable_sort(sides, {}, &Side::isReceiver);
        const auto numberOf = [&](const Side& side, std::uint32_t exchange) {
            return ranks[side.rank]->exchanges[exchange].sequence;
        };
        for (Side& side : sides) {
            const auto number = std::bind_front(numberOf, std::cref(side));
            if (!std::ranges::is_sorted(side.exchanges, {}, number))
                std::ranges::stable_sort(side.exchanges, {}, number);
        }
        const RankDigest& first = *ranks[sides.front().rank];
        const bool spansClocks = std::ranges::any_of(
            sides, [&](const Side& side) { return clocks[side.rank] != clocks[sides.front().rank]; });
        std::vector<bool> isAligned;
        for (const ExchangeType& type : spansClocks ? first.types : std::span<const ExchangeType>())
            isAligned.push_back(endsTogether(run[type.operation]));
        const std::uint32_t channel = meetings.channels++;
        for (const std::uint32_t exchange : sides.front().exchanges) {
            const std::uint32_t number = first.exchanges[exchange].sequence;
            participants.clear();
            for (Side& side : sides) {
                while (side.next < side.exchanges.size() && numberOf(side, side.exchanges[side.next]) < number)
                    ++side.next;
                if (side.next < side.exchanges.size() && numberOf(side, side.exchanges[side.next]) == number)
                    participants.push_back({side.rank, side.exchanges[side.next++]});
            }
            if (participants.size() == sides.size())
                meetings.add(participants, channel, spansClocks && isAligned[first.exchanges[exchange].type]);
        }
    }
}

} // namespace wg
