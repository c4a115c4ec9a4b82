#include "core/format/capture_settings.h"
#include "core/format/codec.h"
#include "core/record/receiver.h"

#include <gmock/gmock.h>

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

namespace wg::test {
namespace {

using testing::ElementsAre;

struct Log : Receiver::Listener {
    void received(Chunk chunk) override { heard.push_back(chunk.source); }
    void disconnected(SourceNumber source) override { ended.push_back(source); }

    std::vector<SourceNumber> heard;
    std::vector<SourceNumber> ended;
};

UniqueFd sendGoodbye(const std::string& path)
{
    UniqueFd client(socket(AF_UNIX, SOCK_STREAM, 0));
    sockaddr_un address{.sun_family = AF_UNIX};
    path.copy(address.sun_path, sizeof address.sun_path - 1);
    EXPECT_EQ(connect(client.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
    const std::string frame = frameChunk(encodeOne(GoodbyeRecord{1}));
    EXPECT_EQ(write(client.get(), frame.data(), frame.size()), std::ssize(frame));
    return client;
}

TEST(Receiver, ReadsAnEndedProcessToItsEndWithoutWaitingForALiveOne)
{
    const auto folder = TemporaryFolder::create();
    ASSERT_TRUE(folder);
    auto receiver = Receiver::listen(folder->file("socket"));
    ASSERT_TRUE(receiver);
    const UniqueFd alive = sendGoodbye(folder->file("socket"));
    sendGoodbye(folder->file("socket"));
    Log log;
    receiver->pump(log, 0); // This only accepts them.

    receiver->readClosed(log);
    EXPECT_THAT(log.heard, ElementsAre(2));
    EXPECT_THAT(log.ended, ElementsAre(2));
    EXPECT_EQ(receiver->openConnections(), 1);
}

} // namespace
} // namespace wg::test
