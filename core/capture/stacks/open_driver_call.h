#pragma once

#include <array>
#include <cstdint>

namespace wg {

/// Lets any thread see, with no callback, that a call to the driver has returned: the stack around its return address
/// cannot change before that, and soon does afterwards.
class OpenDriverCall {
public:
    /// The call that this thread is in.
    OpenDriverCall();

    /// Also true if the call or its stack cannot be read.
    bool hasReturned() const;

private:
    using Words = std::array<std::uintptr_t, 8>;

    std::uintptr_t m_address = 0;
    Words m_words{};
};

} // namespace wg
