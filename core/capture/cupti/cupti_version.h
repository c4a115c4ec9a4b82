#pragma once

#include <cstdint>
#include <string>

namespace wg {

/// Which CUPTI a library is, and what that one can do.
struct CuptiVersion {
    std::uint32_t version = 0; ///< CUPTI's API version: 18 to 28 in CUDA 12, 130000 and up from CUDA 13.
    bool isFirst128 = false;   ///< 12.8.57, which has the API version of 12.8 Update 1.
    bool isExact = true;       ///< Otherwise only the major version is known, and for 12 that it is before 12.8.

    /// From the file's content, without running any of it.
    static CuptiVersion ofFile(const std::string& path);

    bool canSampleWhileTracing() const { return version >= 26 && !isFirst128; }

    /// CUPTI 12.6 has PM sampling, but crashes the program in it, and can give another GPU's samples.
    bool canSampleThroughput() const { return version >= 26; }

    /// Before 13.0 Update 1, turning the kernel trace off can deadlock.
    bool canStopTracing() const { return version != 130000; }

    /// Before 12.6, attaching again is reported to crash.
    bool canDetach() const { return version >= 24; }

    /// In CUPTI 12 it gives no ranges on a newer driver.
    bool canUseRangeProfiler() const { return version >= 130000; }

    /// Without a driver, CUPTI 13.2 crashes in its first call, and later ones fail.
    bool needsDriver() const { return version >= 130200; }

    /// CUPTI 13.5 on a driver for CUDA 13.0 gives 0 for each counter that needs patched code.
    bool isNewerThanDriver(std::uint32_t driverVersion) const;

    /// Such as "12.9".
    std::string release() const;
};

} // namespace wg
