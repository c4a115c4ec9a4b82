#include "core/capture/cupti/counter_permission.h"

#include "core/base/system/file.h"
#include "core/base/system/process.h"
#include "core/base/text.h"

#include <cstdlib>
#include <linux/capability.h>

namespace wg {
namespace {

std::optional<unsigned long long> hexField(const std::string& path, const std::string& label)
{
    const auto text = readFile(path);
    const std::size_t at = text ? text->find(label) : std::string::npos;
    if (at == std::string::npos)
        return std::nullopt;
    return std::strtoull(text->c_str() + at + label.size(), nullptr, 16);
}

} // namespace

PermissionFacts readPermissionFacts()
{
    PermissionFacts facts;
    if (const auto restricted = hexField("/proc/driver/nvidia/params", "RmProfilingAdminOnly:"))
        facts.adminOnly = *restricted != 0;
    facts.hasAdminCapability = (hexField("/proc/self/status", "CapEff:").value_or(0) >> CAP_SYS_ADMIN & 1) != 0;
    facts.inContainer = fileExists("/.dockerenv") || fileExists("/run/.containerenv") ||
                        !environmentValue("KUBERNETES_SERVICE_HOST").empty() || !environmentValue("container").empty();
    const auto kernel = readFile("/proc/sys/kernel/osrelease");
    facts.inWsl = kernel && contains(*kernel, "microsoft");
    return facts;
}

std::string counterPermissionFix(const PermissionFacts& facts)
{
    const std::string moduleOption = "`options nvidia NVreg_RestrictProfilingToAdminUsers=0`";
    if (facts.inWsl)
        return "In Windows, open NVIDIA Control Panel > Developer > Manage GPU Performance Counters, and allow access "
               "for all users";
    if (facts.inContainer)
        return "This is a container, so only the host's owner can allow it: by starting the container with "
               "`--cap-add=SYS_ADMIN`, or by putting " +
               moduleOption + " in /etc/modprobe.d/nvidia-profiling.conf on the host and rebooting";
    return "Run as root (`sudo -E warpglass ...`), or allow all users: put " + moduleOption +
           " in /etc/modprobe.d/nvidia-profiling.conf, run `sudo update-initramfs -u` and reboot";
}

} // namespace wg
