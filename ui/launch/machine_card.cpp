#include "ui/launch/machine_card.h"

#include "ui/kit/theme/icons.h"
#include "ui/kit/theme/text.h"
#include "ui/kit/widgets/controls.h"
#include "ui/launch/tool_query.h"

#include <QGridLayout>
#include <QJsonArray>
#include <QLabel>
#include <QPainter>
#include <QToolButton>

namespace wg::ui {
namespace {

class ResultMark : public QWidget {
public:
    explicit ResultMark(const QString& result) : m_result(result)
    {
        setFixedSize(17, 17);
        setAccessibleName(result);
    }

protected:
    void paintEvent(QPaintEvent*) override
    {
        QPainter painter(this);
        if (m_result == "ok")
            paintIcon(painter, "ok", rect(), theme().good);
        else if (m_result == "limited")
            paintIcon(painter, "warning", rect(), theme().warning);
        else if (m_result == "failed")
            paintIcon(painter, "error", rect(), theme().error);
        else
            paintIcon(painter, "skipped", rect(), theme().faintText);
    }

private:
    QString m_result;
};

} // namespace

MachineCard::MachineCard(std::function<void(bool)> onChecked) : Card("This machine"), m_onChecked(std::move(onChecked))
{
    QToolButton* again = makeIconButton("again", "Check again");
    addTool(again);
    connect(again, &QToolButton::clicked, this, &MachineCard::check);
}

void MachineCard::showEvent(QShowEvent* event)
{
    Card::showEvent(event);
    if (!m_answered)
        check();
}

void MachineCard::setPaused(bool paused)
{
    m_paused = paused;
    if (paused) {
        delete std::exchange(m_query, nullptr);
        setNote(m_answered ? "" : "Checked after the run");
    } else if (!m_answered && isVisible()) {
        check();
    }
}

void MachineCard::check()
{
    if (isChecking() || m_paused)
        return;
    setNote("Checking…");
    m_query = queryTool(this, {"doctor"}, [this](const Result<QJsonObject>& report) {
        m_query = nullptr;
        m_answered = true;
        setNote({});
        clearLayout(body());
        if (report)
            fill(*report);
        else
            body().addWidget(makeParagraph(toQt(report.error().message), Tone::Muted));
    });
}

void MachineCard::fill(const QJsonObject& report)
{
    auto* grid = new QGridLayout;
    grid->setSpacing(spacing::small + 1);
    grid->setColumnStretch(2, 1);
    bool failed = false;
    bool countersRefused = false;
    int row = 0;
    for (const QJsonValue check : report["checks"].toArray()) {
        const QString result = check["result"].toString();
        const bool wrong = result == "failed" || result == "limited";
        failed = failed || result == "failed";
        countersRefused = countersRefused || (wrong && check["id"] == "counters");
        QLabel* detail = makeElidedLabel(check["detail"].toString(), Font::Body, Tone::Muted);
        detail->setToolTip(plainToolTip(detail->text()));
        detail->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
        grid->addWidget(new ResultMark(result), row, 0);
        grid->addWidget(makeLabel(check["title"].toString()), row, 1);
        grid->addWidget(detail, row++, 2);
        if (wrong) {
            QLabel* fix = makeParagraph({}, Tone::Muted);
            setMessageText(*fix, detail->text() + ". " + check["fix"].toString() + '.');
            detail->setText(result);
            fix->setFont(ui::font(Font::Small));
            grid->addWidget(fix, row++, 1, 1, 2);
        }
    }
    body().addLayout(grid);
    setNote(failed ? "Needs attention" : "Ready to profile");
    m_onChecked(countersRefused);
}

} // namespace wg::ui
