#include "core/advice/rules.h"
#include "core/base/text.h"

namespace wg {

Evidence::Evidence(const Run& of)
    : run(of), summary(summarize(of)), kernels(kernelTable(of)), samples(sampleProfile(of))
{
    for (const GpuTime& gpu : summary.gpus)
        idle[gpu.device] = idleBreakdown(run, gpu.device);
    isPyTorch = std::any_of(run.processes.begin(), run.processes.end(),
                            [](const Process& process) { return process.framework == "pytorch"; });
}

double Evidence::criticalShare(DeviceId device) const
{
    // Back-to-back kernels leave about this much between them even when the queue is full.
    constexpr double queuedGapNs = 2500;

    double unionNs = 0;
    double busyNs = 0;
    for (const GpuTime& gpu : summary.gpus) {
        unionNs += static_cast<double>(gpu.kernelNs);
        busyNs += gpu.device == device ? static_cast<double>(gpu.busyNs()) : 0;
    }
    const auto gaps = idle.find(device);
    if (gaps == idle.end() || busyNs <= 0 || summary.kernelTimeNs <= 0)
        return 0;
    const double starvedNs = std::max(gaps->second.shortGapNs - gaps->second.shortGaps * queuedGapNs, 0.0);
    // Kernel time is added over the GPUs, which work side by side.
    const double serialShare =
        unionNs / static_cast<double>(summary.kernelTimeNs) / static_cast<double>(summary.gpus.size());
    return serialShare * busyNs / (busyNs + starvedNs);
}

bool isLibraryKernel(const Run& run, KernelId kernel)
{
    constexpr std::array marks{
        "at::native", "at_cuda_detail", "cublas",   "cudnn",         "cutlass", "nvjet",  "xmma",   "nccl",
        "cufft",      "cub::",          "thrust::", "pytorch_flash", "ampere_", "volta_", "turing_"};
    const std::string& name = run[run[kernel].name];
    return std::any_of(marks.begin(), marks.end(), [&](const char* mark) { return contains(name, mark); });
}

} // namespace wg
