#pragma once

#include <optional>
#include <string>

namespace wg {

/// NVIDIA's disassembler: WARPGLASS_NVDISASM if that is set, otherwise the first on PATH, in a CUDA Toolkit, in a
/// Python environment (NVIDIA's wheel or Triton's copy), or fetched by our set-up.
std::optional<std::string> findNvdisasm();

constexpr const char* nvdisasmFix =
    "Install it with `pip install nvidia-cuda-nvdisasm` or the CUDA Toolkit, or set WARPGLASS_NVDISASM to its path";

} // namespace wg
