#include "ui/launch/launch_page.h"

#include "core/base/units.h"
#include "ui/kit/theme/icons.h"
#include "ui/kit/theme/text.h"
#include "ui/kit/widgets/banner.h"
#include "ui/kit/widgets/controls.h"
#include "ui/launch/launch_form.h"
#include "ui/launch/machine_card.h"
#include "ui/launch/output_view.h"
#include "ui/launch/recent_runs.h"

#include <QBoxLayout>
#include <QPushButton>

namespace wg::ui {

LaunchPage::LaunchPage(Document& document)
    : Page(document), m_session(document), m_pauseSwitch(document, m_session), m_banner(new Banner),
      m_form(new LaunchForm([this] { launchFromForm(); })),
      m_machine(new MachineCard([this](bool refused) { m_form->setCountersRefused(refused); })),
      m_recent(new RecentRunsCard(document, [this](const QString& path) { Q_EMIT openRequested(path); })),
      m_outputCard(new Card("Output")), m_output(new OutputView), m_pause(m_pauseSwitch.makeButton()),
      m_stop(new QPushButton(icon("stop"), "Stop"))
{
    setNeedsRun(false);
    setFocusProxy(m_form);
    m_banner->setClosable(true);
    m_form->setSettings(LaunchSettings::remembered());
    m_output->setPlaceholderText("What the program prints appears here.");
    m_output->setMinimumHeight(60);
    m_output->setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Ignored);
    m_outputCard->addTool(m_pause);
    m_outputCard->addTool(m_stop);
    m_outputCard->body().addWidget(m_output);
    m_pause->hide();
    m_stop->hide();

    auto* board = new QWidget;
    auto* columns = new QHBoxLayout(board);
    columns->setContentsMargins({});
    columns->setSpacing(spacing::medium);
    const auto addColumn = [columns](Card* top, Card* bottom, int stretch) {
        auto* column = new QVBoxLayout;
        columns->addLayout(column, stretch);
        top->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
        top->setMinimumWidth(300);
        column->addWidget(top);
        column->addWidget(bottom, 1);
    };
    addColumn(m_form, m_outputCard, 2);
    addColumn(m_machine, m_recent, 1);
    auto* layout = new QVBoxLayout(content());
    layout->setContentsMargins({});
    layout->setSpacing(spacing::medium);
    layout->addWidget(m_banner);
    layout->addWidget(makeScrollable(board), 1);

    connect(m_stop, &QPushButton::clicked, &m_session, &RecordSession::stop);
    connect(&m_session, &RecordSession::output, m_output, &OutputView::write);
    connect(&m_session, &RecordSession::ticked, this, &LaunchPage::showProgress);
    connect(&m_pauseSwitch, &PauseSwitch::changed, this, &LaunchPage::showProgress);
    connect(&m_session, &RecordSession::opened, this, [this] { this->document().showPage(m_pageAfterStart); });
    connect(&m_session, &RecordSession::finished, this, [this] {
        m_machine->setPaused(false);
        m_recent->reload();
        showProgress();
        if (!m_session.failure().isEmpty())
            showProblem(m_session.failure());
    });
    connect(&document, &Document::runAgainRequested, this, &LaunchPage::runAgain);
    connect(&document, &Document::measurementRequested, this, &LaunchPage::measure);
    connect(&document, &Document::runGrew, this, &LaunchPage::selectMeasuredKernel);
    connect(&document, &Document::runReplaced, this, &LaunchPage::selectMeasuredKernel, Qt::QueuedConnection);
}

Status LaunchPage::launch(const LaunchSettings& settings, const RecordSession::Wiring& wiring, const QString& page)
{
    if (const auto typed = m_form->settings(); !typed || *typed != settings)
        m_form->setSettings(settings);
    m_machine->setPaused(true);
    Status status = m_session.start(settings, wiring);
    if (!status) {
        m_machine->setPaused(m_session.isRunning());
        showProblem(toQt(status.error().message));
        return status;
    }
    m_pageAfterStart = page;
    m_awaitedKernel = settings.collectors.contains("counters") ? settings.measuredKernel() : QString();
    m_banner->setMessage(Severity::Info, {});
    m_output->clear();
    m_output->setPlaceholderText("Nothing has been printed.");
    showProgress();
    return status;
}

void LaunchPage::launchFromForm()
{
    const auto settings = m_form->settings();
    if (!settings)
        showProblem(toQt(settings.error().message));
    else if (launch(*settings, {}, settings->measuredKernel().isEmpty() ? "timeline" : "hotspots"))
        settings->remember();
}

void LaunchPage::runAgain(const QString& collector)
{
    if (!run())
        return launchFromForm();
    runAgainWith([&](LaunchSettings& settings) { settings.addCollector(collector); }, document().page());
}

void LaunchPage::measure(KernelId kernel)
{
    const QString name = toQt((*run())[(*run())[kernel].name]);
    runAgainWith([&](LaunchSettings& settings) { settings.measureOnly(name); }, "hotspots");
}

bool LaunchPage::isOwnRun() const
{
    return !document().path().isEmpty() && document().path() == m_session.recordingPath();
}

void LaunchPage::selectMeasuredKernel()
{
    for (std::size_t i = 0; !m_awaitedKernel.isEmpty() && run() && isOwnRun() && i < run()->kernels.size(); ++i) {
        if (toQt((*run())[run()->kernels[i].name]) == m_awaitedKernel) {
            m_awaitedKernel.clear();
            document().selectKernel(KernelId(i), Document::Step::Amend);
        }
    }
}

void LaunchPage::runAgainWith(const std::function<void(LaunchSettings&)>& change, const QString& page)
{
    LaunchSettings settings = isOwnRun() ? m_session.settings() : LaunchSettings::of(run()->start);
    change(settings);
    if (isOwnRun()) {
        if (launch(settings, {}, page))
            settings.remember();
        return;
    }
    m_form->setSettings(settings);
    const QString host = toQt(run()->start.host);
    const bool elsewhere = !host.isEmpty() && host != QSysInfo::machineHostName();
    m_banner->setMessage(Severity::Info,
                         "This command comes from the recording" +
                             (elsewhere ? ", and ran on " + host + ". Check it and the host" : ". Check it") +
                             ", then press Run.");
    document().showPage("launch");
}

void LaunchPage::setProgram(const QString& path)
{
    m_form->setProgram(path);
    document().showPage("launch");
}

bool LaunchPage::isFilled() const
{
    return Page::isFilled() && !m_machine->isChecking();
}

void LaunchPage::refresh(Changes changes)
{
    if (changes.newRun)
        m_recent->reload();
    showProgress();
}

void LaunchPage::showEvent(QShowEvent* event)
{
    Page::showEvent(event);
    m_recent->reload();
}

void LaunchPage::showProblem(const QString& message)
{
    m_banner->setMessage(Severity::Error, "Cannot run: " + message);
    document().showPage("launch");
}

void LaunchPage::showProgress()
{
    m_form->setRunEnabled(!m_session.isRunning());
    m_pause->setVisible(m_session.isRunning() && m_pauseSwitch.isAvailable());
    m_stop->setVisible(m_session.isRunning());
    m_stop->setText(m_session.isStopping() ? "Kill" : "Stop");
    QStringList parts;
    if (!m_session.recordingPath().isEmpty() && m_session.failure().isEmpty()) {
        parts << (m_session.isRunning() ? m_pauseSwitch.status("Running")
                                        : QString("Ended with status %1").arg(m_session.exitStatus()))
              << toQt(formatDuration(static_cast<double>(m_session.elapsedNs())));
        if (run() && document().path() == m_session.recordingPath())
            parts << toQt(formatCounted(run()->eventCount, "event"));
    }
    m_outputCard->setNote(parts.join(" · "));
}

} // namespace wg::ui
