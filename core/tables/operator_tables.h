#pragma once

#include "core/analysis/operators/module_totals.h"
#include "core/analysis/operators/operator_totals.h"
#include "core/tables/report_context.h"

namespace wg {

const Fields<OperatorTotal>& operatorFields();
Table operatorsTable(ReportContext& context);

const Fields<ModuleTotal>& moduleFields();
Table modulesTable(ReportContext& context);

const Fields<FlopsUtilisation>& flopsFields();
Table flopsTable(ReportContext& context);

/// Why a run has no operators, and what gives them.
std::string whyNoOperators(const Run& run);

/// Whether the capture plan had operators on through all of some step. True for a run without steps.
bool hasWholeDetailedStep(const Model& model);

/// What the totals leave out or carry over; empty if there is nothing to say.
std::string describeCoverage(const Model& model, const OperatorTotals& totals);

/// For a table whose rows stand for kernels: the operator, module and line that have most of their time. `variantsOf`
/// gives a row's kernels, and `placePrefix` goes before the keys of the file and the line.
template <class Row>
Fields<Row> withOperatorFields(Fields<Row> fields, auto variantsOf, const std::string& placePrefix = "")
{
    const auto add = [&](Column column, auto get) {
        fields.emplace_back(std::move(column), [=](const Run& run, const Row& row) {
            const OperatorLaunches* main = mainLaunchesOf(run, variantsOf(row));
            return main ? get(run, *main) : Cell();
        });
    };
    using Main = const OperatorLaunches&;
    add({"operator", "Operator", Style::Text, "The one that launched most of its time.", false},
        [](const Run&, Main main) { return toCell(main.inputs.name); });
    add({"shapes"}, [](const Run&, Main main) { return textOrNull(std::string(main.inputs.shapes)); });
    add({"module"}, [](const Run& run, Main main) { return textOrNull(std::string(moduleNameOf(run, main.origin))); });
    add({placePrefix + "file"},
        [](const Run& run, Main main) { return main.origin.line.valid() ? Cell(run[main.origin.line].file) : Cell(); });
    add({placePrefix + "line"}, [](const Run& run, Main main) {
        return main.origin.line.valid() ? integer(run[main.origin.line].line) : Cell();
    });
    return fields;
}

} // namespace wg
