#pragma once

#include "ui/hotspots/branch_arrows.h"
#include "ui/hotspots/code_view.h"

namespace wg::ui {

/// A listing's instructions, with branch arrows and loops. A row's index is the instruction's.
class SassView : public CodeView {
public:
    SassView() : CodeView("sass", "PC") {}

    /// Null clears it.
    void setListing(const RunPtr& run, const ListingPtr& listing);

    const std::vector<BranchArrow>& arrows() const { return m_arrows; }

    int rowCount() const override;
    Row row(int index) const override;

protected:
    const Cost* costOf(int index) const override;
    QString toolTipOf(int index) const override;
    std::string_view plainText(int index) const override { return listing()->sass(static_cast<std::uint32_t>(index)); }
    int mostLiveRegisters() const override { return m_mostLiveRegisters; }
    int gutterWidth() const override;
    void paintGutter(QPainter& painter, const QRect& area) const override;

private:
    void paintLoops(QPainter& painter, const QRect& area) const;
    void paintArrow(QPainter& painter, const QRect& area, const BranchArrow& arrow, const QPen& pen) const;

    std::vector<BranchArrow> m_arrows;
    int m_widestRow = 0;
    int m_mostLiveRegisters = 0;
};

} // namespace wg::ui
