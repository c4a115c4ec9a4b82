#include "ui/document/baseline.h"

#include "ui/kit/theme/text.h"

#include <QFileDialog>

namespace wg::ui {
namespace {

/// Closing first frees a large run in the background.
std::shared_ptr<Document> makeDocument()
{
    return {new Document, [](Document* document) {
                document->disconnect();
                document->close();
                delete document;
            }};
}

} // namespace

Baseline::Baseline(Document& document) : QObject(&document), m_document(document), m_awaitsRun(!document.run())
{
    connect(&document, &Document::runReplaced, this, &Baseline::noteReplacement);
    connect(&document, &Document::runAgainRequested, this,
            [this](const QString& collector) { m_forOtherPage = !collector.isEmpty(); });
    connect(&document, &Document::measurementRequested, this, [this] { m_forOtherPage = true; });
}

Baseline& Baseline::of(Document& document)
{
    auto* baseline = document.findChild<Baseline*>({}, Qt::FindDirectChildrenOnly);
    return baseline != nullptr ? *baseline : *new Baseline(document);
}

bool Baseline::isOpening() const
{
    const auto isReading = [](const Member& member) { return member.document->state() != Document::State::Ready; };
    return std::ranges::any_of(m_base, isReading) || std::ranges::any_of(m_further, isReading);
}

BothSides<Recordings> Baseline::runs() const
{
    if (!isSet() || isOpening() || !canMark())
        return {};
    BothSides<Recordings> runs{{}, {m_document.run()}};
    for (const Member& member : m_base)
        runs.base.push_back(member.document->run());
    for (const Member& member : m_further)
        runs.next.push_back(member.document->run());
    return runs;
}

BothSides<QStringList> Baseline::paths() const
{
    BothSides<QStringList> paths{{}, {m_document.path()}};
    for (const Member& member : m_base)
        paths.base << member.path;
    for (const Member& member : m_further)
        paths.next << member.path;
    return paths;
}

Baseline::Members Baseline::newSide() const
{
    Members side{{m_document.path(), makeDocument()}};
    side.front().document->setRun(m_document.run());
    side.insert(side.end(), m_further.begin(), m_further.end());
    return side;
}

void Baseline::noteReplacement()
{
    if (std::exchange(m_awaitsRun, !m_document.run()) && m_document.run())
        return;
    m_kept = std::exchange(m_keep, {});
    if (!std::exchange(m_further, {}).empty())
        Q_EMIT changed();
}

void Baseline::mark()
{
    if (!canMark())
        return;
    m_base = newSide();
    m_further.clear();
    m_keep.clear();
    Q_EMIT changed();
}

Result<Baseline::Members> Baseline::read(const QStringList& paths, const LoadOptions& options)
{
    Members members;
    for (const QString& path : paths) {
        Document* document = members.emplace_back(Member{path, makeDocument()}).document.get();
        if (const Status opened = document->open(path, options); !opened) {
            Q_EMIT m_document.problem(toQt(opened.error().message));
            return opened.error();
        }
        connect(document, &Document::refused, &m_document, &Document::problem);
        connect(document, &Document::stateChanged, this, [this, document] {
            // A file that some recorder is still writing is compared as far as it goes.
            if (document->state() == Document::State::Live)
                document->cancelLoading();
            if (document->state() == Document::State::Ready)
                Q_EMIT changed();
        });
    }
    return members;
}

Status Baseline::open(const QStringList& paths, const LoadOptions& options)
{
    Result<Members> members = read(paths, options);
    WG_TRY(members);
    m_base = std::move(*members);
    Q_EMIT changed();
    return {};
}

Status Baseline::add(std::size_t side, const QStringList& paths, const LoadOptions& options)
{
    const Result<Members> members = read(paths, options);
    WG_TRY(members);
    std::ranges::copy(*members, std::back_inserter(side == 0 ? m_base : m_further));
    Q_EMIT changed();
    return {};
}

QStringList Baseline::askForFiles(QWidget* parent, const QString& title) const
{
    return QFileDialog::getOpenFileNames(parent, title, QFileInfo(m_document.path()).path(),
                                         "Recordings (*.wgp);;All files (*)");
}

void Baseline::choose(QWidget* parent)
{
    if (const QStringList paths = askForFiles(parent, "Open a Baseline: One Recording or Several");
        !paths.isEmpty() && open(paths))
        m_document.showPage("compare");
}

void Baseline::chooseMore(std::size_t side, QWidget* parent)
{
    if (const QStringList paths = askForFiles(parent, side == 0 ? "Add to the Base" : "Add to the New Side");
        !paths.isEmpty())
        (void)add(side, paths);
}

void Baseline::clear()
{
    for (Members* members : {&m_base, &m_further, &m_keep, &m_kept})
        members->clear();
    Q_EMIT changed();
}

void Baseline::swap()
{
    if (runs().base.empty())
        return;
    const Members base = std::exchange(m_base, newSide());
    if (const Member& first = base.front(); first.path.isEmpty() || !m_document.open(first.path))
        m_document.setRun(first.document->run());
    m_further.assign(base.begin() + 1, base.end());
    Q_EMIT changed();
}

void Baseline::repeat()
{
    if (!canMark())
        return;
    m_keep = newSide();
    m_document.requestRunAgain({});
}

void Baseline::runEnded()
{
    if (!m_kept.empty()) {
        m_further = std::exchange(m_kept, {});
        Q_EMIT changed();
    }
    if (!std::exchange(m_forOtherPage, false) && isSet())
        m_document.showPage("compare");
}

} // namespace wg::ui
