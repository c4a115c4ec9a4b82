#include "core/advice/faster_kernels.h"
#include "core/advice/kernel_facts/kernel_facts.h"
#include "core/advice/rules.h"
#include "core/base/text.h"
#include "core/base/units.h"

#include <fmt/format.h>

namespace wg {
namespace {
namespace tensor_cores_unused {

enum Cure : std::uint8_t { AllowTf32, OnlyTf32, HalfPrecision, SinglePrecision, OwnKernel, OwnHalfKernel };

constexpr auto fixes = std::to_array<Fix>({
    {AllowTf32, PyTorch,
     "Run the model in mixed precision, under `torch.autocast` with bfloat16. A smaller step is to allow TF32, with "
     "`torch.set_float32_matmul_precision(\"high\")`.",
     "loss = model(x)", "with torch.autocast(\"cuda\", torch.bfloat16):\n    loss = model(x)", changesResults},
    {OnlyTf32, PyTorch, "Allow TF32 for the few products that run in FP32.", "y = a @ b",
     "torch.set_float32_matmul_precision(\"high\")\ny = a @ b", changesResults},
    {AllowTf32, Jax, "Allow TF32 in matrix products, or compute in bfloat16.",
     "jax.config.update(\"jax_default_matmul_precision\", \"highest\")",
     "jax.config.update(\"jax_default_matmul_precision\", \"tensorfloat32\")", changesResults},
    {AllowTf32, Cuda, "Allow TF32, or pass BF16 or FP16 matrices.", "cublasSgemm(handle, ...);",
     "cublasSetMathMode(handle, CUBLAS_TF32_TENSOR_OP_MATH);\ncublasSgemm(handle, ...);", changesResults},
    {HalfPrecision, PyTorch, "Run the model in mixed precision, under `torch.autocast` with {0}.", "loss = model(x)",
     "with torch.autocast(\"cuda\", dtype):\n    loss = model(x)", changesResults},
    {HalfPrecision, Jax, "Compute in mixed precision, with activations in {0}.", "nn.Dense(width)",
     "nn.Dense(width, dtype=dtype)", changesResults},
    {HalfPrecision, Cuda, "Pass matrices in {0}, if that is precise enough.", "cublasSgemm(handle, ...);",
     "cublasGemmEx(handle, ..., CUBLAS_COMPUTE_32F, algo);", changesResults},
    {SinglePrecision, PyTorch,
     "Convert the model and its tensors from float64 to float32 or bfloat16. NumPy's arrays are float64 unless they "
     "are told otherwise.",
     "x = torch.from_numpy(array)", "x = torch.from_numpy(array).float()", changesResults},
    {OwnKernel, Cuda,
     "Call cuBLAS or CUTLASS for this product, or use the tensor cores through `wmma` or `mma.sync`, if {0} inputs are "
     "precise enough.",
     "sum += a[y][k] * b[k][x];", "wmma::mma_sync(sum, a, b, sum);", changesResults},
    {OwnHalfKernel, Cuda,
     "Call cuBLAS or CUTLASS for this product, or use the tensor cores through `wmma` or `mma.sync`. They take its "
     "16-bit inputs as they are.",
     "sum = __hfma(a[y][k], b[k][x], sum);", "wmma::mma_sync(sum, a, b, sum);"},
    {OwnKernel, Triton,
     "Use `tl.dot` on BF16 or FP16 blocks. TF32 gains little unless both operands are contiguous along the summed "
     "dimension.",
     "tl.dot(a, b, input_precision=\"ieee\")", "tl.dot(a.to(tl.bfloat16), b.to(tl.bfloat16))", changesResults},
});

/// Activations have half the bytes, but some are also converted.
constexpr double leftOfActivations = 0.6;

/// With less of the kernel time in FP32 products, a program has chosen it for those few.
constexpr double smallestTf32Share = 0.25;

/// cuBLAS, cuDNN and CUTLASS name their kernels for the units that they use.
bool isPlainProduct(std::string_view name)
{
    return containsAny(name, {"sgemm", "scudnn", "_ffma"}) &&
           !containsAny(name, {"tf32", "tensorop", "s1688", "s16816"});
}

/// Without operators, only the name tells. CUTLASS leaves the type out of the names of its TF32 kernels.
bool usesTf32(const LaunchSite& site)
{
    if (site.operation.category <= OperatorCategory::Convolution && !site.tensors.empty() &&
        !site.tensors[0].type.empty())
        return site.tensors[0].type == "fp32" && !isPlainProduct(site.kernelName);
    return contains(site.kernelName, "tf32") ||
           (contains(site.kernelName, "tensorop_s1688gemm") && !contains(site.kernelName, "f16"));
}

/// A loop that does little but add products of shared operands to running sums. One that mostly loads its operands
/// lacks reuse, which faster arithmetic does not give it.
bool looksLikeProduct(const InstructionMix& mix)
{
    const double operands = mix[Operation::Shared].issued;
    return mix.products >= 0.5 && mix.products >= 0.9 * mix[Operation::Fp32].issued && operands >= mix.products / 32 &&
           mix[Operation::Barrier].issued > 0;
}

/// The most precise type in which the tensor cores are at least twice as fast as plain FP32.
struct Offer {
    TensorType type;
    std::string name;
    double advantage;
};

std::optional<Offer> offerOf(const Chip& chip)
{
    for (const auto& [type, name] :
         {std::pair{TensorType::Tf32, "TF32"}, {TensorType::Bf16, "BF16"}, {TensorType::Fp16, "FP16"}}) {
        if (chip.tensorAdvantage(type) >= 2)
            return Offer{type, name, chip.tensorAdvantage(type)};
    }
    return std::nullopt;
}

/// A product cannot get faster than its bytes allow.
double leftAt(const Evidence& evidence, const LaunchSite& site, double speedUp, double bytesLeft)
{
    const double memoryNs = usualTimeNs(evidence, {.bytes = site.work.bytes.value_or(0) * bytesLeft}, {}).value_or(0);
    return std::max(1 / speedUp, (memoryNs + fixedKernelNs) / site.meanNs());
}

/// autocast keeps softmax, layer norm, losses and the optimiser in FP32.
bool followsAutocast(const LaunchSite& site)
{
    const OperatorCategory category = site.operation.category;
    return matrixType(site.operation.inputs) == "fp32" && site.operation.phase != Phase::Optimiser &&
           (category == OperatorCategory::Elementwise ||
            containsAny(site.operation.inputs.name, {"batch_norm", "pool"}));
}

std::optional<Proposal> forDoubles(const Evidence& evidence, const Chip& chip, const Offer& offer)
{
    LaunchChanges changes(evidence);
    for (const LaunchSite& site : evidence.launches.sites) {
        if (matrixType(site.operation.inputs) == "fp64")
            changes.add(
                site, {leftAt(evidence, site,
                              site.work.flops ? std::max(offer.advantage, chip.fp32Lanes / chip.fp64Lanes) : 2, 0.5)});
    }
    if (changes.empty())
        return std::nullopt;
    return changes.propose({.title = "The model computes in double precision",
                            .evidence = fmt::format("Operators on float64 tensors take {} of the kernel time.",
                                                    formatPercent(changes.share()))},
                           {SinglePrecision});
}

bool isPlain(const Run& run, const LaunchSite& site)
{
    return isPlainProduct(site.kernelName) && isLibrary(run, site.kernel);
}

/// A GPU that is newer than our table of chips has tensor cores, but their rates are not known.
std::vector<Proposal> withoutEstimate(const Evidence& evidence)
{
    Finding finding{.title = "Matrix products run without the tensor cores",
                    .evidence = "The program calls the library's kernels for plain FP32."};
    for (const LaunchSite& site : evidence.launches.sites) {
        if (isPlain(evidence.run, site))
            finding.kernels.push_back(site.kernel);
    }
    if (finding.kernels.empty() || Hardware::of(evidence.run, evidence.device).gpu.computeMajor < 8)
        return {};
    return {Proposal{std::move(finding), {AllowTf32}}};
}

std::vector<Proposal> ofLibraries(const Evidence& evidence)
{
    const std::optional<Chip>& chip = Hardware::of(evidence.run, evidence.device).chip;
    const std::optional<Offer> offer = chip ? offerOf(*chip) : std::nullopt;
    if (!chip || !offer)
        return chip ? std::vector<Proposal>() : withoutEstimate(evidence);
    const double half = chip->tensorAdvantage(TensorType::Fp16);
    LaunchChanges changes(evidence);
    double plainNs = 0;
    double tf32Ns = 0;
    double allNs = 0;
    for (const LaunchSite& site : evidence.launches.sites) {
        plainNs += isPlain(evidence.run, site) ? site.timeNs : 0;
        tf32Ns += usesTf32(site) ? site.timeNs : 0;
        allNs += site.timeNs;
    }
    const bool leavesTf32 = evidence.language != Cuda && tf32Ns > std::max(plainNs, smallestTf32Share * allNs);
    const bool isWholeModel = evidence.language == PyTorch && plainNs + tf32Ns > smallestTf32Share * allNs;
    const bool usesAutocast = isWholeModel || offer->type != TensorType::Tf32;
    for (const LaunchSite& site : evidence.launches.sites) {
        const bool isAttention = site.operation.category == OperatorCategory::Attention;
        if (isPlain(evidence.run, site))
            changes.add(
                site, {usesAutocast ? leftAt(evidence, site, half, 0.5) : leftAt(evidence, site, offer->advantage, 1)});
        else if (usesTf32(site) && (leavesTf32 || isWholeModel))
            changes.add(site, {leftAt(evidence, site, half / offer->advantage, 0.5)});
        else if (isWholeModel && isAttention && matrixType(site.operation.inputs) == "fp32")
            changes.add(site, {leftAt(evidence, site, half / 3, 0.5)}); // It splits FP32 into three TF32 products.
        else if (isWholeModel && followsAutocast(site))
            changes.add(site, {leftOfActivations});
    }

    std::vector<Proposal> proposals;
    if (std::optional<Proposal> doubles = forDoubles(evidence, *chip, *offer))
        proposals.push_back(std::move(*doubles));
    if (changes.empty())
        return proposals;
    Finding finding{
        .title = leavesTf32 ? "Matrix products run in TF32, at half of the tensor cores' rate"
                            : "Matrix products run without the tensor cores",
        .evidence =
            leavesTf32
                ? fmt::format("Products of FP32 tensors take {} of the kernel time.", formatPercent(tf32Ns / allNs))
                : fmt::format("The library's kernels for plain FP32 take {} of the kernel time. This GPU's tensor "
                              "cores are {} times as fast in {}{}.",
                              formatPercent(plainNs / allNs), offer->advantage, offer->name,
                              offer->type == TensorType::Tf32 ? ", and twice that in BF16" : "")};
    Cure cure = evidence.language == PyTorch && !isWholeModel ? OnlyTf32 : AllowTf32;
    if (leavesTf32 || offer->type != TensorType::Tf32)
        cure = HalfPrecision;
    proposals.push_back(
        changes.propose(std::move(finding), {cure, {offer->type == TensorType::Fp16 ? "float16" : "bfloat16"}}));
    return proposals;
}

std::optional<KernelFinding> ofOwnKernel(const KernelFacts& kernel)
{
    std::optional<Offer> offer = kernel.chip ? offerOf(*kernel.chip) : std::nullopt;
    if (kernel.isLibrary || !offer || !kernel.mix || kernel.usesTensorCores() || !looksLikeProduct(*kernel.mix))
        return std::nullopt;
    const bool isHalf = kernel.language() == Cuda && 2 * kernel.mix->halfProducts > kernel.mix->products;
    if (isHalf) // Its own instructions work on pairs.
        offer = Offer{TensorType::Fp16, "FP16", kernel.chip->tensorAdvantage(TensorType::Fp16) / 2};
    Finding finding{.title = fmt::format("{} multiplies matrices without the tensor cores", kernel.name),
                    .evidence =
                        fmt::format("{} of its instructions add a product to a running sum, and none is a tensor "
                                    "instruction. This GPU's tensor cores are {} times as fast in {}.",
                                    formatPercent(kernel.mix->products), offer->advantage, offer->name),
                    .bars = {{isHalf ? "Peak of plain FP16" : "Peak of plain FP32", 1 / offer->advantage, "1×", true},
                             {"Tensor cores in " + offer->name, 1, fmt::format("{}×", offer->advantage)}}};
    kernel.placeAtInstruction(finding, kernel.mix->hottestProduct);
    // The operands still pass through shared memory, though a warp then shares each.
    return KernelFinding{std::move(finding),
                         {isHalf ? OwnHalfKernel : OwnKernel, {offer->name}},
                         kernel.leftWith({1 / offer->advantage, kernel.load.dram, kernel.load.l1 / 2})};
}

} // namespace tensor_cores_unused
} // namespace

const Rule rules::tensorCoresUnused{.id = "tensor-cores-unused",
                                    .fixes = tensor_cores_unused::fixes,
                                    .gain = KernelGain::Rewrite,
                                    .ofRun = tensor_cores_unused::ofLibraries,
                                    .ofKernel = tensor_cores_unused::ofOwnKernel};

} // namespace wg
