// What libFuzzer calls. tests/fuzz/run sets the two variables that are read here.

#include "core/base/system/file.h"
#include "core/base/system/process.h"
#include "tests/fuzz/target.h"

#include <algorithm>

namespace {

using namespace wg;

const fuzz::Target& target()
{
    static const fuzz::Target chosen = [] {
        const std::vector<fuzz::Target> all = fuzz::allTargets();
        const auto found = std::ranges::find(all, environmentValue("FUZZ_TARGET"), &fuzz::Target::name);
        fuzz::require(found != all.end(), "FUZZ_TARGET names a target");
        return *found;
    }();
    return chosen;
}

} // namespace

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names
extern "C" {

std::size_t LLVMFuzzerMutate(char* data, std::size_t size, std::size_t maxSize);

int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/)
{
    const std::string corpus = environmentValue("FUZZ_CORPUS");
    int number = 0;
    for (const std::string& seed : corpus.empty() ? std::vector<std::string>() : target().seeds())
        fuzz::require(static_cast<bool>(writeFile(corpus + "/seed-" + std::to_string(++number), seed)),
                      "FUZZ_CORPUS names a folder");
    return 0;
}

std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t maxSize, unsigned seed)
{
    // libFuzzer's own changes learn from the comparisons in the code, but cannot pass a checksum.
    fuzz::Random random(seed);
    if (random() % (target().name == "recording" ? 64 : 4) == 0)
        return LLVMFuzzerMutate(data, size, maxSize);
    return target().mutate({data, size}, random).copy(data, maxSize);
}

int LLVMFuzzerTestOneInput(const char* data, std::size_t size)
{
    target().read({data, size});
    return 0;
}
}
// NOLINTEND(readability-identifier-naming)
