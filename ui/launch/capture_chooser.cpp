#include "ui/launch/capture_chooser.h"

#include "ui/kit/theme/text.h"
#include "ui/kit/widgets/card.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QLabel>
#include <QLineEdit>

#include <array>

namespace wg::ui {
namespace {

struct Option {
    const char* choice;
    const char* flag;
    const char* label = nullptr; ///< Null if it takes no value.
    const char* hint = nullptr;
};

constexpr const char* wholeRun = "The whole run";
constexpr const char* timeWindow = "A time window";

constexpr auto collectorOptions = std::to_array<Option>({
    {"Some steps", "--steps", "Steps", "10:20 captures steps 10 to 19"},
    {"An NVTX range", "--capture-nvtx", "Name", "Or a part of it"},
    {timeWindow, "--delay", "After", "0 seconds"},
    {timeWindow, "--duration", "For", "seconds"},
    {timeWindow, "--every", "Every", "seconds"},
    {"When I resume it", "--start-paused"},
    {"At cudaProfilerStart", "--capture-range"},
});

} // namespace

CaptureChooser::CaptureChooser() : m_choice(new QComboBox)
{
    m_choice->setObjectName("capture");
    m_choice->setAccessibleName("Capture");
    m_choice->addItem(wholeRun);
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins({});
    row->setSpacing(spacing::small + 2);
    row->addWidget(m_choice);
    for (const Option& option : collectorOptions) {
        if (m_choice->findText(option.choice) < 0)
            m_choice->addItem(option.choice);
        QLineEdit* field = m_fields.emplace_back(option.label ? new QLineEdit : nullptr);
        if (!field)
            continue;
        field->setObjectName(QString(option.flag).mid(2));
        field->setAccessibleName(option.label);
        field->setPlaceholderText(option.hint);
        field->setToolTip(plainToolTip(option.flag));
        auto* pair = new QHBoxLayout(new QWidget);
        pair->setContentsMargins(spacing::small, 0, 0, 0);
        pair->addWidget(makeLabel(option.label, Font::Body, Tone::Muted));
        pair->addWidget(field);
        row->addWidget(pair->parentWidget(), 1);
    }
    row->addStretch();
    connect(m_choice, &QComboBox::currentIndexChanged, this, &CaptureChooser::showFields);
    showFields();
}

void CaptureChooser::showFields()
{
    for (qsizetype i = 0; const Option& option : collectorOptions) {
        if (const QLineEdit* field = m_fields[i++])
            field->parentWidget()->setVisible(m_choice->currentText() == option.choice);
    }
}

Result<QStringList> CaptureChooser::words() const
{
    QStringList words;
    for (qsizetype i = 0; const Option& option : collectorOptions) {
        const QLineEdit* field = m_fields[i++];
        if (m_choice->currentText() == option.choice && (!field || !field->text().trimmed().isEmpty()))
            words << option.flag + (field ? '=' + field->text().trimmed() : QString());
    }
    if (words.isEmpty() && m_choice->currentText() != wholeRun)
        return Error{"fill in what to capture, or choose the whole run"};
    return words;
}

void CaptureChooser::setWords(const QStringList& words)
{
    m_choice->setCurrentText(wholeRun);
    for (qsizetype i = 0; const Option& option : collectorOptions) {
        const auto word =
            std::ranges::find(words, QString(option.flag), [](const QString& each) { return each.section('=', 0, 0); });
        if (word != words.end())
            m_choice->setCurrentText(option.choice);
        if (QLineEdit* field = m_fields[i++])
            field->setText(word != words.end() ? word->section('=', 1) : QString());
    }
}

} // namespace wg::ui
