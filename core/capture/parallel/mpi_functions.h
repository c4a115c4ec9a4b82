#pragma once

#include <cstdint>

// What an MPI function does, and which of its arguments says what. function_lists.h has a row for each.

namespace wg::mpi {

constexpr int none = -1;

enum Action : std::uint8_t {
    Time,
    Send,
    Receive,
    SendAndReceive,
    Collective,
    Start,
    FreeRequest,
    CompleteAll,
    CompleteOne,  ///< Its index follows the requests.
    CompleteSome, ///< Their number and their indexes follow the requests.
    Create,
    Free,
};

enum CountForm : std::uint8_t {
    OneCount,
    OwnCount,  ///< An array, of which this rank's entry counts.
    AllCounts, ///< An array, to be summed.
};

struct Amount {
    int count = none;
    int type = none;
    CountForm form = OneCount;
};

struct Function {
    Action action = Time;
    int communicator = none; ///< For Create and Free, its address.
    Amount amount;
    Amount rootsAmount; ///< The root is the argument before the communicator.
    int peer = none;    ///< The tag follows it.
    int status = none;
    int flag = none;
    int requestCount = none;
    int request = none;
    bool isPersistent = false;
};

constexpr Function timed()
{
    return {};
}

constexpr Function send()
{
    return {.action = Send, .communicator = 5, .amount = {1, 2}, .peer = 3};
}

constexpr Function receive(int source, int communicator, int status)
{
    return {.action = Receive, .communicator = communicator, .peer = source, .status = status};
}

constexpr Function sendAndReceive(int communicator)
{
    return {.action = SendAndReceive,
            .communicator = communicator,
            .amount = {1, 2},
            .peer = 3,
            .status = communicator + 1};
}

constexpr Function collective(int communicator, Amount amount)
{
    return {.action = Collective, .communicator = communicator, .amount = amount};
}

constexpr Function rooted(int communicator, Amount others, Amount roots)
{
    return {.action = Collective, .communicator = communicator, .amount = others, .rootsAmount = roots};
}

constexpr Function nonblockingForm(Function function)
{
    function.request = function.communicator + 1;
    return function;
}

constexpr Function persistentForm(Function function)
{
    function.isPersistent = true;
    return nonblockingForm(function);
}

constexpr Function polling(Function function, int flag)
{
    function.flag = flag;
    return function;
}

constexpr Function onRequests(Action action, int count, int requests, int status = none)
{
    return {.action = action, .status = status, .requestCount = count, .request = requests};
}

constexpr Function creates(int communicator)
{
    return {.action = Create, .communicator = communicator};
}

constexpr Function frees()
{
    return {.action = Free, .communicator = 0};
}

} // namespace wg::mpi
