#include "ui/compare/baseline.h"

#include "ui/widgets/text.h"

#include <QFileDialog>

namespace wg::ui {

Baseline::Baseline(Document& document) : QObject(&document), m_document(document)
{
    connect(&m_base, &Document::stateChanged, this, [this] {
        // A file that some recorder is still writing is compared as far as it goes.
        if (m_base.state() == Document::State::Live)
            m_base.cancelLoading();
        if (m_base.state() != Document::State::Loading || !m_base.run())
            Q_EMIT changed();
    });
    connect(&document, &Document::runAgainRequested, this,
            [this](const QString& collector) { m_forOtherPage = !collector.isEmpty(); });
}

Baseline& Baseline::of(Document& document)
{
    auto* baseline = document.findChild<Baseline*>({}, Qt::FindDirectChildrenOnly);
    return baseline != nullptr ? *baseline : *new Baseline(document);
}

RunPtr Baseline::run() const
{
    return m_base.state() == Document::State::Ready ? m_base.run() : nullptr;
}

void Baseline::mark()
{
    if (!canMark())
        return;
    m_path = m_document.path();
    m_base.setRun(m_document.run());
}

Status Baseline::open(const QString& path, const LoadOptions& options)
{
    const QString before = std::exchange(m_path, path);
    Status status = m_base.open(path, options);
    if (!status) {
        m_path = before;
        Q_EMIT m_document.problem(toQt(status.error().message));
    }
    return status;
}

void Baseline::choose(QWidget* parent)
{
    const QString path = QFileDialog::getOpenFileName(parent, "Open a Baseline", QFileInfo(m_document.path()).path(),
                                                      "Recordings (*.wgp);;All files (*)");
    if (!path.isEmpty() && open(path))
        m_document.showPage("compare");
}

void Baseline::clear()
{
    m_path.clear();
    m_base.close();
}

void Baseline::swap()
{
    const RunPtr base = run();
    const RunPtr next = m_document.run();
    const QString nextPath = m_document.path();
    if (!base || !canMark())
        return;
    if (m_path.isEmpty() || !m_document.open(m_path))
        m_document.setRun(base);
    m_path = nextPath;
    m_base.setRun(next);
}

void Baseline::runEnded()
{
    if (!std::exchange(m_forOtherPage, false) && isSet())
        m_document.showPage("compare");
}

} // namespace wg::ui
