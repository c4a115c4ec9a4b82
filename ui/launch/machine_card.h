#pragma once

#include "ui/widgets/card.h"

#include <functional>

class QJsonObject;

namespace wg::ui {

/// What this machine allows, from `warpglass doctor`, which runs when the card is first shown.
class MachineCard : public Card {
public:
    /// `onChecked` hears whether the GPU's counters were found to be closed to this user.
    explicit MachineCard(std::function<void(bool countersRefused)> onChecked);

    bool isChecking() const { return m_checking; }

protected:
    void showEvent(QShowEvent* event) override;

private:
    void check();
    void fill(const QJsonObject& report);

    std::function<void(bool)> m_onChecked;
    bool m_asked = false;
    bool m_checking = false;
};

} // namespace wg::ui
