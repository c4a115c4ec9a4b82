#pragma once

#include "core/load/input.h"
#include "core/store/intake/decoded_chunk.h"

#include <deque>
#include <future>

namespace wg {

/// The chunks of an input in order. While there is a backlog, a second thread reads, decompresses and decodes the
/// next few, which is a third of the work of opening.
class ChunkFeed {
public:
    struct Step {
        Input::State state{};
        DecodedChunk decoded;
        std::string cause;
        double fractionRead = 0; ///< With this step.
        std::uint64_t bytesRead = 0;
    };

    explicit ChunkFeed(std::unique_ptr<Input> input) : m_input(std::move(input)) {}

    Step next();

private:
    using Batch = std::deque<Step>;

    Batch read();

    std::unique_ptr<Input> m_input;
    std::uint64_t m_events = 0; ///< Decoded so far.
    Batch m_batch;
    std::future<Batch> m_ahead; ///< It uses the input, and waits for its thread when destroyed.
};

} // namespace wg
