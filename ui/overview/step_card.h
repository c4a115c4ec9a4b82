#pragma once

#include "core/analysis/time/step_times.h"
#include "ui/kit/widgets/card.h"

namespace wg::ui {

class StackedBar;

/// The step: its time, its spread, and where it goes.
class StepCard : public Card {
public:
    struct Figures {
        double stepNs = 0;
        double recordedNs = 0;
        std::string spread;
        std::string level;
        StepSplits splits;

        /// Nothing if the run has no steps.
        static std::optional<Figures> of(const Model& model);
    };

    StepCard();

    void fill(const Figures& figures);

private:
    QLabel* m_time;
    QLabel* m_cost;
    QLabel* m_spread;
    StackedBar* m_phases;
};

} // namespace wg::ui
