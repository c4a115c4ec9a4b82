#pragma once

#include "core/store/event.h"
#include "ui/kit/widgets/table_view.h"

namespace wg::ui {

class Document;

/// A table with a row for each kernel. Its current row is the document's selected kernel, both ways, and its context
/// menu leads to that kernel on the other pages.
class KernelTableView : public TableView {
public:
    /// A row for a name is given one of its variants, and is current while any of them is selected.
    enum class Rows : std::uint8_t { Variants, Names };

    KernelTableView(Document& document, const QString& name, std::vector<TableColumn> columns,
                    Rows rows = Rows::Variants);

    void setKernels(std::vector<KernelId> kernels, TableModel::CellFunction cells);

    /// The kernel whose details to show: the selected one, or while none is, the first. Invalid if there is neither.
    KernelId focusedKernel() const;

protected:
    void showEvent(QShowEvent* event) override;

private:
    void markSelected(bool scroll);

    Document& m_document;
    Rows m_rows;
    std::vector<KernelId> m_kernels;
};

} // namespace wg::ui
