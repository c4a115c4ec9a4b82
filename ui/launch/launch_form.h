#pragma once

#include "ui/kit/widgets/card.h"
#include "ui/launch/launch_settings.h"

#include <QPointer>

#include <functional>

class QBoxLayout;
class QButtonGroup;
class QCheckBox;
class QGridLayout;
class QLineEdit;
class QPushButton;

namespace wg::ui {

class CaptureChooser;

/// The fields of LaunchSettings, and the Run button.
class LaunchForm : public Card {
public:
    explicit LaunchForm(std::function<void()> onRun);

    /// An error names the field at fault.
    Result<LaunchSettings> settings() const;
    void setSettings(const LaunchSettings& settings);
    void setProgram(const QString& path);

    void setRunEnabled(bool enabled);
    /// Marks the presets that will give only a timeline.
    void setCountersRefused(bool refused);

protected:
    void resizeEvent(QResizeEvent* event) override;

private:
    QLineEdit* addField(const QString& label, const QString& hint, QWidget* tool = nullptr);
    void addPresets();
    void placePresets(bool inPairs);
    void addMetrics();
    void countPasses();
    QStringList collectors() const;
    QStringList metrics() const;

    std::function<void()> m_onRun;
    QGridLayout* m_grid;
    QLineEdit* m_program = nullptr;
    QLineEdit* m_arguments = nullptr;
    QLineEdit* m_host = nullptr;
    QLineEdit* m_folder = nullptr;
    QLineEdit* m_environment = nullptr;
    QLineEdit* m_metrics = nullptr;
    QLineEdit* m_options = nullptr;
    CaptureChooser* m_capture;
    QLabel* m_passes;
    QPointer<QObject> m_counting;
    QButtonGroup* m_presets;
    QBoxLayout* m_extras = nullptr; ///< The check boxes, in one row or two.
    QGridLayout* m_tiles = nullptr;
    bool m_tilesInPairs = true;
    QCheckBox* m_isolated;
    QCheckBox* m_stacks;
    QCheckBox* m_operators;
    QCheckBox* m_memory;
    std::vector<std::pair<QString, QCheckBox*>> m_parallel; ///< With their collectors' names.
    QPushButton* m_run;
};

} // namespace wg::ui
