#pragma once

#include "ui/compare/panel.h"

namespace wg::ui {

class Baseline;

/// The answer: the verdict and its evidence, the time by part, and which baseline it is against.
class VerdictCard : public Card {
public:
    explicit VerdictCard(Baseline& baseline);

    void present(const Comparison& comparison);

private:
    class SplitBars;

    Baseline& m_baseline;
    QLabel* m_headline;
    QLabel* m_evidence;
    QLabel* m_basis;
    QLabel* m_against;
    SplitBars* m_split;
};

} // namespace wg::ui
