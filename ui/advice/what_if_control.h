#pragma once

#include "core/advice/advice.h"

#include <QWidget>

class QLabel;
class QSlider;

namespace wg::ui {

/// Amdahl's law for one finding: a slider for how much faster its subject runs, and what the run then takes.
class WhatIfControl : public QWidget {
public:
    WhatIfControl();

    /// The slider starts at the finding's own estimate. Once the user has moved it, it stays for the same finding.
    void setFinding(const Advice& advice, const Finding& finding);

private:
    void showResult();

    Advice m_totals; ///< Without the lists.
    Finding m_finding;
    bool m_wasMoved = false;
    QLabel* m_question;
    QSlider* m_slider;
    QLabel* m_answer;
};

} // namespace wg::ui
