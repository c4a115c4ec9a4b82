#pragma once

#include "core/base/result.h"

#include <QWidget>

class QComboBox;
class QLineEdit;

namespace wg::ui {

/// Chooses which part of a run to capture, and shows the fields that the choice needs.
class CaptureChooser : public QWidget {
public:
    CaptureChooser();

    /// Options of `warpglass record`, each one word, such as "--steps=10:20".
    Result<QStringList> words() const;
    void setWords(const QStringList& words);

private:
    void showFields();

    QComboBox* m_choice;
    QList<QLineEdit*> m_fields; ///< One for each option; null for one without a value.
};

} // namespace wg::ui
