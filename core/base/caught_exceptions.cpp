#include "core/base/caught_exceptions.h"

#include <array>
#include <atomic>
#include <cstdio>
#include <exception>

namespace wg {
namespace {

enum class State { Empty, Busy, Full };

std::atomic<State> state = State::Empty;
std::array<char, 256> description;

bool change(State from, State to)
{
    return state.compare_exchange_strong(from, to);
}

} // namespace

void noteCaughtException(const char* place) noexcept
{
    if (!change(State::Empty, State::Busy))
        return;
    try {
        throw;
    } catch (const std::exception& error) {
        std::snprintf(description.data(), description.size(), "%.180s in %s", error.what(), place);
    } catch (...) {
        std::snprintf(description.data(), description.size(), "an unknown exception in %s", place);
    }
    state = State::Full;
}

std::optional<std::string> takeCaughtException()
{
    if (!change(State::Full, State::Busy))
        return std::nullopt;
    const auto copy = description;
    state = State::Empty;
    return copy.data();
}

} // namespace wg
