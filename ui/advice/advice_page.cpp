#include "ui/advice/advice_page.h"

#include "core/base/text.h"
#include "core/base/units.h"
#include "ui/advice/advice_cards.h"
#include "ui/advice/finding_views.h"
#include "ui/kit/theme/text.h"
#include "ui/kit/widgets/banner.h"
#include "ui/kit/widgets/controls.h"

#include <QCheckBox>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>
#include <QToolButton>

namespace wg::ui {
namespace {

constexpr std::size_t cardsAtATime = 20;

} // namespace

AdvicePage::AdvicePage(Document& document)
    : Page(document), m_job(document), m_limit(cardsAtATime), m_summary(makeElidedLabel({}, Font::Body, Tone::Muted)),
      m_restore(makeLinkButton({})), m_onlyKernel(new QCheckBox("Only the selected kernel")),
      m_search(makeSearchField("Find in the advice")), m_verdict(new Banner), m_hint(new Banner),
      m_cards(spacing::medium), m_more(new QPushButton), m_time(new RunTimeCard),
      m_classes(new KernelClassCard(document))
{
    setLiveInterval(1000);
    m_search->setFixedWidth(260);
    m_more->hide();
    auto* list = new QWidget;
    auto* column = new QVBoxLayout(list);
    column->setContentsMargins({});
    column->setSpacing(spacing::medium);
    column->addWidget(m_verdict);
    column->addLayout(m_cards.layout());
    column->addWidget(m_more, 0, Qt::AlignHCenter);
    column->addWidget(m_hint);
    auto* background = new QHBoxLayout;
    background->setSpacing(spacing::medium);
    background->addWidget(m_time, 2, Qt::AlignTop);
    background->addWidget(m_classes, 3, Qt::AlignTop);
    column->addLayout(background);
    column->addStretch(1);
    auto* heading = new QHBoxLayout;
    heading->addWidget(m_summary, 1);
    heading->addWidget(m_restore);
    heading->addWidget(m_onlyKernel);
    heading->addWidget(m_search);
    auto* layout = new QVBoxLayout(content());
    layout->setContentsMargins({});
    layout->setSpacing(spacing::medium);
    layout->addLayout(heading);
    QWidget* area = makeScrollable(list);
    layout->addWidget(area, 1);
    setFocusProxy(area);

    connect(m_search, &QLineEdit::textChanged, this, &AdvicePage::fill);
    connect(m_onlyKernel, &QCheckBox::toggled, this, &AdvicePage::fill);
    connect(m_restore, &QToolButton::clicked, this, [this] {
        m_ignoredRules.clear();
        judge({.steps = true});
    });
    connect(m_more, &QPushButton::clicked, this, [this] {
        if (m_advice.findings.size() <= m_limit && !m_withMinor)
            m_withMinor = true;
        else
            m_limit += cardsAtATime;
        fill();
    });
}

void AdvicePage::find()
{
    m_search->setFocus();
    m_search->selectAll();
}

void AdvicePage::refresh(Changes changes)
{
    if (changes.theme || changes.range || changes.kernel)
        fill();
    if (changes.newRun || changes.grew || changes.steps)
        judge(changes);
}

void AdvicePage::judge(Changes changes)
{
    m_job.start(changes, m_adviser.work(changes, document().stepChoice(), m_ignoredRules),
                [this](const RunPtr& run, Advice advice) {
                    m_advice = std::move(advice);
                    const bool unsampled = !run->asked("hotspots") && !run->kernels.empty();
                    const bool uncounted = !run->asked("counters") && !run->kernels.empty();
                    m_hint->setMessage(Severity::Info, toQt(join(m_advice.limits, " ")));
                    if (unsampled || uncounted)
                        m_hint->setAction(
                            unsampled ? "Run again with hotspots" : "Run again with counters",
                            [this, unsampled] { document().requestRunAgain(unsampled ? "hotspots" : "counters"); });
                    else
                        m_hint->setAction({}, {});
                    m_classes->setKernels(run, m_advice.kernels);
                    fill();
                    if (m_advice.steadyNs == 0)
                        showEmpty(run->state == RunState::Growing ? "No findings yet" : "No findings",
                                  toQt(m_advice.verdict), unsampled ? "hotspots" : "");
                    else
                        showContent();
                });
}

void AdvicePage::clear()
{
    m_advice = {};
    m_limit = cardsAtATime;
    m_withMinor = false;
    m_ignoredRules.clear();
    m_hint->setMessage(Severity::Info, {});
    m_classes->setKernels(nullptr, {});
    fill();
}

bool AdvicePage::isWanted(const Finding& finding, bool isMinor) const
{
    const QString words = m_search->text().trimmed();
    const bool isNarrowed = m_onlyKernel->isEnabled() && m_onlyKernel->isChecked();
    if (isNarrowed && std::ranges::count(finding.kernels, selection().kernel) == 0)
        return false;
    if (words.isEmpty())
        return !isMinor || finding.isForLater || m_withMinor || isNarrowed;
    return toQt(finding.rule + ' ' + finding.title + ' ' + finding.evidence + ' ' + finding.fix)
        .contains(words, Qt::CaseInsensitive);
}

void AdvicePage::fill()
{
    m_onlyKernel->setEnabled(selection().kernel.valid());
    m_restore->setText(toQt("Restore " + formatCounted(m_ignoredRules.size(), "ignored rule")));
    m_restore->setVisible(!m_ignoredRules.empty());
    const bool isFiltered =
        !m_search->text().trimmed().isEmpty() || (m_onlyKernel->isEnabled() && m_onlyKernel->isChecked());
    std::vector<std::pair<const Finding*, std::size_t>> shown;
    std::size_t rank = 0;
    for (const std::vector<Finding>* list : {&m_advice.findings, &m_advice.minor}) {
        for (const Finding& finding : *list) {
            ++rank;
            if (isWanted(finding, list == &m_advice.minor))
                shown.emplace_back(&finding, rank);
        }
    }
    const bool cut = shown.size() > m_limit;
    const auto ignoreRule = [this](const std::string& rule) {
        if (std::ranges::count(m_ignoredRules, rule) == 0)
            m_ignoredRules.push_back(rule);
        judge({.steps = true});
    };
    m_cards.resize(std::min(shown.size(), m_limit), document(), ignoreRule);
    for (std::size_t i = 0; i < std::min(shown.size(), m_limit); ++i)
        m_cards[i].setFinding(m_advice, *shown[i].first, shown[i].second);
    const auto folded = static_cast<std::size_t>(std::ranges::count(m_advice.minor, false, &Finding::isForLater));
    m_more->setVisible(cut || (!m_withMinor && folded > 0 && !isFiltered));
    m_more->setText(cut ? "Show more" : toQt("Show " + formatCounted(folded, "minor finding") + " (under 1%)"));

    m_verdict->setMessage(Severity::Info, toQt(m_advice.verdict));
    QString summary =
        m_advice.findings.empty() ? "No findings" : toQt(formatCounted(m_advice.findings.size(), "finding"));
    if (const std::size_t forLater = m_advice.minor.size() - folded; forLater > 0)
        summary += QString(" now and %1 for later").arg(forLater);
    const bool leadsWithMemory = !m_advice.findings.empty() && m_advice.findings.front().isAboutMemory;
    summary += m_advice.findings.size() < 2 ? "."
               : leadsWithMemory ? ": memory first, then by the time that each saves. No time is counted twice."
                                 : ", ranked by the time that each saves. No time is counted twice.";
    m_time->setAdvice(m_advice);
    if (isFiltered)
        summary = toQt(formatCounted(shown.size(), "match", "matches")) + '.';
    m_summary->setText(selection().range ? summary + " Advice is for the whole run, not the selected range." : summary);
}

} // namespace wg::ui
