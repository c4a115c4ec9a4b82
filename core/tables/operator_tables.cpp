#include "core/tables/operator_tables.h"

#include "core/base/text.h"
#include "core/base/units.h"
#include "core/tables/text_layout.h"

#include <fmt/format.h>

namespace wg {
namespace {

using Total = OperatorTotal;

Cell whole(std::optional<double> count)
{
    constexpr double largest = 9e18;
    return !count || !std::isfinite(*count) ? Cell() : *count < largest ? integer(*count) : Cell(*count);
}

Cell text(std::string_view value)
{
    return textOrNull(std::string(value));
}

Cell inTera(std::optional<double> perSecond)
{
    return perSecond ? Cell(*perSecond / 1e12) : Cell();
}

std::string lowerCase(std::string name)
{
    name.front() = static_cast<char>(std::tolower(name.front()));
    return name;
}

double shareOf(DurationNs partNs, DurationNs wholeNs)
{
    return static_cast<double>(partNs) / static_cast<double>(std::max<DurationNs>(wholeNs, 1));
}

} // namespace

const Fields<Total>& operatorFields()
{
    static const Fields<Total> fields{
        {{"name", "Operator", Style::Text, "The innermost operator that launched the work."},
         [](const Total& row) { return row.inputs.name; }},
        {{"count", "Calls", Style::Count, "Those that launched work."}, &Total::count},
        {{"gpu_ns", "GPU time", Style::Duration, "Of the work that it launched itself."}, &Total::gpuNs},
        {{"share", "Share", Style::Share, "Of all GPU work."}, &Total::share},
        {{"flops"}, [](const Total& row) { return whole(row.work.flops); }},
        {{"bytes"}, [](const Total& row) { return whole(row.work.bytes); }},
        {{"flops_per_second"}, &Total::flopsPerSecond},
        {{"bytes_per_second"}, &Total::bytesPerSecond},
        {{"tflops_per_second", "TFLOP/s", Style::Number,
          "From the shapes of a matrix product, a convolution or attention."},
         [](const Total& row) { return inTera(row.flopsPerSecond()); }},
        {{"compute_share", "Of peak", Style::Percent, "Its FLOP/s, as a share of the GPU's dense peak for its type."},
         &Total::computeShare},
        {{"terabytes_per_second", "TB/s", Style::Number, "If each input is read once, and the result written once.",
          false},
         [](const Total& row) { return inTera(row.bytesPerSecond()); }},
        {{"memory_share", "Of DRAM", Style::Percent,
          "Its least traffic, as a share of the memory's peak. Data that stays in the cache can pass 100%."},
         &Total::memoryShare},
        {{"module", "Module", Style::Text,
          "The one in which it has the most time. The window adds how many others it runs in."},
         [](const Run& run, const Total& row) { return text(moduleNameOf(run, row.main.origin)); }},
        {{"modules"}, &Total::moduleCount},
        {{"inputs", "Inputs"}, [](const Total& row) { return text(describeTensors(row.inputs)); }},
        {{"shapes"}, [](const Total& row) { return text(row.inputs.shapes); }},
        {{"dtypes"}, [](const Total& row) { return text(row.inputs.dtypes); }},
        {{"layouts"}, [](const Total& row) { return text(row.inputs.layouts); }},
        {{"category"}, [](const Total& row) { return lowerCase(categoryName(row.category)); }},
        {{"phase"}, [](const Total& row) { return lowerCase(phaseName(row.main.phase)); }},
        {{"forward"},
         [](const Run& run, const Total& row) {
             return row.main.origin.forward.valid() ? Cell(run[row.main.origin.forward].function) : Cell();
         }},
        {{"file"},
         [](const Run& run, const Total& row) {
             return row.main.origin.line.valid() ? Cell(run[row.main.origin.line].file) : Cell();
         }},
        {{"line"},
         [](const Run& run, const Total& row) {
             return row.main.origin.line.valid() ? integer(run[row.main.origin.line].line) : Cell();
         }},
        {{"carried_share"}, [](const Total& row) { return shareOf(row.carriedNs, row.gpuNs); }},
        {{"kernel_ids"}, [](const Total& row) {
             IdList ids;
             for (const auto& [kernel, timeNs] : row.kernels)
                 ids.push_back(kernel.index());
             return ids;
         }}};
    return fields;
}

Table operatorsTable(ReportContext& context)
{
    const OperatorTotals totals = operatorTotals(context.run, operatorLaunches(context.run));
    Table table = tabulate("Operators", operatorFields(), context.run, totals.byInputs(), context.options.top);
    table.note = totals.categories.empty() ? whyNoOperators(context.run) : describeCoverage(context.model, totals);
    return table;
}

const Fields<ModuleTotal>& moduleFields()
{
    using Module = ModuleTotal;
    static const Fields<Module> fields{
        {{"name"}, &Module::name},
        {{"label", "Module", Style::Text, "Its name in named_modules(), or for a whole model its class."},
         [](const Module& row) { return row.name.empty() ? row.root : row.name; }},
        {{"class", "Class"}, [](const Module& row) { return text(row.className); }},
        {{"forward_ns", "Forward", Style::Duration, "GPU time, with that of its children."}, &Module::forwardNs},
        {{"backward_ns", "Backward", Style::Duration, "Of the backward work that its forward pass caused."},
         &Module::backwardNs},
        {{"own_ns", "Own", Style::Duration, "Of both, outside its children."}, &Module::ownNs},
        {{"share", "Share", Style::Share, "Forward and backward, of all GPU work."}, &Module::share},
        {{"flops"}, [](const Module& row) { return whole(row.flops); }},
        {{"tflops_per_second", "TFLOP/s", Style::Number,
          "Its matrix products, convolutions and attention, over all its GPU time."},
         [](const Module& row) {
             return row.flops && row.totalNs() > 0 ? inTera(*row.flops * second / static_cast<double>(row.totalNs()))
                                                   : Cell();
         }},
        {{"model"}, &Module::root}};
    return fields;
}

Table modulesTable(ReportContext& context)
{
    const std::vector<ModuleTotal> rows = flattenModules(moduleTotals(context.run, operatorLaunches(context.run)));
    Table table = tabulate("Modules", moduleFields(), context.run, rows, context.options.top);
    if (!rows.empty())
        table.note = describeCoverage(context.model, operatorTotals(context.run, operatorLaunches(context.run)));
    else
        table.note = !hasOperators(context.run) ? whyNoOperators(context.run)
                     : context.run.wasImported()
                         ? "No GPU work has a module. torch.profiler records them with `with_stack=True`."
                         : "No GPU work was launched inside a torch.nn.Module.";
    return table;
}

const Fields<FlopsUtilisation>& flopsFields()
{
    using Use = FlopsUtilisation;
    static const Fields<Use> fields{{{"step_flops"}, [](const Use& use) { return whole(use.flops); }},
                                    {{"flops_per_second"}, &Use::flopsPerSecond},
                                    {{"mfu", "MFU", Style::Percent,
                                      "Model FLOPs utilisation: the share of a step that its matrix products, "
                                      "convolutions and attention would take at the GPU's dense peak."},
                                     &Use::mfu},
                                    {{"uncounted_share"}, &Use::uncountedShare}};
    return fields;
}

Table flopsTable(ReportContext& context)
{
    const std::optional<FlopsUtilisation> use = flopsUtilisation(context.model);
    Table table = tabulateOne("Arithmetic", flopsFields(), context.run, use.value_or(FlopsUtilisation()));
    if (!use) {
        std::ranges::fill(table.rows.front(), Cell());
        table.text = labelledLine("FLOPs", "Not measured: no matrix product, convolution or attention has its shapes.");
        return table;
    }
    table.text = labelledLine("FLOPs", fmt::format("{} in {}, at {}", formatQuantity(use->flops, "FLOP"),
                                                   context.model.steps().empty() ? "the run" : "a step",
                                                   formatQuantity(use->flopsPerSecond, "FLOP/s"))) +
                 labelledLine("MFU", use->mfu ? formatPercent(*use->mfu) + " of the dense peak"
                                              : "Not measured: the GPU's peak for these types is not known.");
    if (use->uncountedShare > notableUncountedShare)
        table.note = "These are too low: the FLOPs of " + formatPercent(use->uncountedShare) +
                     " of the GPU time are not known, as those of compiled and custom kernels are not.";
    return table;
}

std::string whyNoOperators(const Run& run)
{
    if (run.wasImported())
        return "No GPU work in this trace has an operator. torch.profiler records them with its CPU activity on.";
    if (!run.asked("operators"))
        return "Operators were not collected. Record with no `--collect`, or with `--collect operators`.";
    return "No GPU work has an operator. They come from programs that use PyTorch or JAX.";
}

bool hasWholeDetailedStep(const Model& model)
{
    const IntervalSet detailed = model.detailedTime();
    const StepBounds& bounds = model.steps().bounds;
    return bounds.empty() || std::ranges::any_of(detailed.ranges(), [&](TimeRange range) {
               const std::size_t first = bounds.firstEndingAfter(range.begin);
               return first < bounds.size() && range.contains(bounds[first]);
           });
}

std::string describeCoverage(const Model& model, const OperatorTotals& totals)
{
    std::vector<std::string> parts;
    if (const double unnamed = 1 - shareOf(totals.namedNs, totals.allGpuNs); unnamed > 0.01)
        parts.push_back(formatPercent(unnamed) + " of the GPU time has no operator.");
    if (totals.carriedNs > 0)
        parts.push_back(
            formatPercent(shareOf(totals.carriedNs, totals.allGpuNs)) +
            " of the time is from light steps, with operators carried over from the same kernels in detailed steps.");
    if (totals.carriedNs > 0 && !hasWholeDetailedStep(model))
        parts.emplace_back("No whole step was recorded in detail, so some modules and shapes may be missing. Record "
                           "with `--collect operators`.");
    return join(parts, " ");
}

} // namespace wg
