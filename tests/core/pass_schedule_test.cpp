// NVIDIA's own library schedules the passes, which needs no GPU.

#include "core/base/system/file.h"
#include "core/base/system/process.h"
#include "core/base/system/shared_library.h"
#include "core/capture/counters/nvperf_metrics.h"

#include <gmock/gmock.h>
#include <nvperf_host.h>

namespace wg {
namespace {

class PassSchedule : public testing::Test {
protected:
    void SetUp() override
    {
        m_cupti.path = environmentValue("WARPGLASS_REAL_CUPTI");
        const auto library = SharedLibrary::open(parentFolder(m_cupti.path) + "/libnvperf_host.so");
        if (!library || !library->bind(m_rawCounters, "NVPW_Config_GetRawCounters"))
            GTEST_SKIP() << "WARPGLASS_REAL_CUPTI does not name a CUPTI with nvperf beside it";
    }

    NvperfMetrics::Config configure(const std::vector<std::string>& wanted) const
    {
        const auto nvperf = NvperfMetrics::open(m_cupti, "GH100");
        const auto describe = [&](const std::string& name) { return (*nvperf)->describe(name); };
        const auto config = nvperf ? (*nvperf)->configure(resolveMetrics(wanted, describe)) : nvperf.error();
        EXPECT_TRUE(config);
        return config ? *config : NvperfMetrics::Config();
    }

    std::vector<std::string> countersIn(const NvperfMetrics::Config& config, std::size_t pass) const
    {
        std::vector<const char*> names(1024);
        NVPW_Config_GetRawCounters_Params params{.structSize = NVPW_Config_GetRawCounters_Params_STRUCT_SIZE,
                                                 .pConfig = config.image.data(),
                                                 .configSize = config.image.size(),
                                                 .passIndex = pass,
                                                 .ppRawCounterNames = names.data(),
                                                 .numRawCounters = names.size()};
        names.resize(m_rawCounters(&params) == NVPA_STATUS_SUCCESS ? params.numRawCounters : 0);
        EXPECT_FALSE(names.empty());
        return {names.begin(), names.end()};
    }

private:
    Cupti m_cupti;
    decltype(&NVPW_Config_GetRawCounters) m_rawCounters = nullptr;
};

TEST_F(PassSchedule, HasTheMainMetricsFirstAndPatchedCodeLast)
{
    const NvperfMetrics::Config full = configure({"full"});
    const NvperfMetrics::Config main = configure({"achieved_occupancy", "instructions", "dram_throughput"});
    ASSERT_EQ(main.passes, 1U);
    EXPECT_THAT(countersIn(full, 0), testing::IsSupersetOf(countersIn(main, 0)));

    const NvperfMetrics::Config patched = configure({"gld_efficiency"});
    EXPECT_THAT(countersIn(full, full.unpatchedPasses),
                testing::IsSupersetOf(countersIn(patched, patched.unpatchedPasses)));
}

} // namespace
} // namespace wg
