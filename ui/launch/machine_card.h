#pragma once

#include "ui/kit/widgets/card.h"

#include <functional>

class QJsonObject;

namespace wg::ui {

/// What this machine allows, from `warpglass doctor`, which runs when the card is first shown.
class MachineCard : public Card {
public:
    /// `onChecked` hears whether the GPU's counters were found to be closed to this user.
    explicit MachineCard(std::function<void(bool countersRefused)> onChecked);

    bool isChecking() const { return m_query != nullptr; }

    /// The check takes the GPU's counters for a moment, so it must not overlap a recording.
    void setPaused(bool paused);

protected:
    void showEvent(QShowEvent* event) override;

private:
    void check();
    void fill(const QJsonObject& report);

    std::function<void(bool)> m_onChecked;
    QObject* m_query = nullptr;
    bool m_answered = false;
    bool m_paused = false;
};

} // namespace wg::ui
