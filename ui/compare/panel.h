#pragma once

#include "core/compare/explanation.h"
#include "ui/kit/models/table_model.h"
#include "ui/kit/widgets/card.h"

class QStackedWidget;

namespace wg::ui {

/// A comparison with what its panels share. It is never moved, since the explainer points into it.
struct Compared {
    explicit Compared(Comparison of) : comparison(std::move(of)) {}

    const Comparison comparison;
    const Explainer explainer{comparison};
};

/// What the compare page is showing.
struct CompareSubject {
    std::shared_ptr<const Compared> compared; ///< Null while there is none.
    const ComparedKernel* kernel = nullptr;   ///< The chosen row, if there are any.
};

/// One view of a comparison. It is presented only while it is on show, and again when the theme changes.
class ComparePanel : public QWidget {
public:
    /// There is always a comparison.
    virtual void present(const CompareSubject& subject) = 0;

    /// Lets go of the runs.
    virtual void clear() = 0;

    /// Controls for the card's heading, if it has any.
    virtual QWidget* tools() const { return nullptr; }

protected:
    /// Makes `widget` all of the panel.
    void fillWith(QWidget* widget);
};

/// A card that shows one of several panels.
class PanelCard : public Card {
public:
    struct Entry {
        QString title;
        QString toolTip;
        ComparePanel* panel;
    };

    explicit PanelCard(const std::vector<Entry>& entries);

    void setSubject(CompareSubject subject);

private:
    void showPanel(int index);

    QStackedWidget* m_panels;
    CompareSubject m_subject;
};

/// Grey for the base and the accent for the new run, in every view.
QColor sideColor(std::size_t side);

/// "Base" or "New".
QString sideCaption(std::size_t side);

QColor verdictColor(Verdict verdict);

/// A number that has a sign.
TableCell changeCell(double ns);

/// Why a side lacks what a collector gives: "The base run was recorded without hotspots."
QString whyNotMeasured(const Comparison& comparison, const ComparedKernel* kernel, std::size_t side,
                       const char* collector);

} // namespace wg::ui
