#pragma once

#include "core/tables/operator_tables.h"
#include "ui/kit/charts/plot.h"
#include "ui/kit/models/table_model.h"

// How operators look on every page.

namespace wg::ui {

class Document;

QColor categoryColor(OperatorCategory category);

/// "aten::mm  bf16[8, 4], bf16[4, 2]", with its category's colour.
TableCell operatorCell(const OperatorTotal& row);

/// The module with most of its time, and how many others it runs in.
TableCell moduleCell(const Run& run, const OperatorTotal& row);

/// Selects the operator and its main kernel, on the page that is given or else on the present one.
void selectOperator(Document& document, const OperatorTotal& row, const QString& page = {});

/// The rows that have FLOPs and bytes, under `roofs`. A click on a dot selects its operator.
Plot operatorRoofline(const Run& run, const Roofline& roofs, std::span<const OperatorTotal> rows,
                      const std::string& markedKey, Document& document);

} // namespace wg::ui
