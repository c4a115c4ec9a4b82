#include "ui/ranks/straggler_view.h"

#include "ui/document/document.h"
#include "ui/kit/theme/icons.h"
#include "ui/kit/theme/text.h"
#include "ui/ranks/rank_list.h"

#include <QBoxLayout>
#include <QLabel>
#include <QPainter>
#include <QPushButton>

namespace wg::ui {

class StragglerView::Mark : public QWidget {
public:
    Mark() { setFixedSize(20, 20); }

    void setBalance(Balance balance)
    {
        m_balance = balance;
        update();
    }

protected:
    void paintEvent(QPaintEvent*) override
    {
        QPainter painter(this);
        if (m_balance == Balance::Straggler)
            paintIcon(painter, "warning", rect(), theme().warning);
        else if (m_balance == Balance::Even)
            paintIcon(painter, "ok", rect(), theme().good);
        else
            paintIcon(painter, "info", rect(), theme().mutedText);
    }

private:
    Balance m_balance{};
};

StragglerView::StragglerView(Document& document)
    : m_mark(new Mark), m_headline(makeParagraph({})), m_evidence(makeParagraph({}, Tone::Muted)),
      m_show(new QPushButton)
{
    m_headline->setFont(ui::font(Font::Strong));
    auto* words = new QVBoxLayout;
    words->setSpacing(2);
    words->addWidget(m_headline);
    words->addWidget(m_evidence);
    auto* verdict = new QHBoxLayout(this);
    verdict->setContentsMargins({});
    verdict->setSpacing(10);
    verdict->addWidget(m_mark, 0, Qt::AlignTop);
    verdict->addLayout(words, 1);
    verdict->addWidget(m_show, 0, Qt::AlignTop);
    connect(m_show, &QPushButton::clicked, this, [this, &document] {
        if (const auto table = m_table; const RankRow* late = table->straggler()) {
            showRank(document, *late);
            if (document.page() == "timeline")
                document.revealRange(table->verdict.worst);
        }
    });
}

void StragglerView::fill(const Run& run, std::shared_ptr<const RankTable> table)
{
    m_table = std::move(table);
    const RankRow* late = m_table->straggler();
    m_mark->setBalance(m_table->verdict.balance);
    m_headline->setText(toQt(m_table->headline));
    setMessageText(*m_evidence, toQt(m_table->evidence));
    m_evidence->setVisible(!m_table->evidence.empty());
    m_show->setText(late && lanesByProcess(run)[late->time.process.index()].empty() ? "Open its recording"
                                                                                    : "Show the longest wait");
    m_show->setVisible(late != nullptr);
}

} // namespace wg::ui
