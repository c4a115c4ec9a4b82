#pragma once

#include "core/compare/matching.h"
#include "ui/document/document.h"

namespace wg::ui {

/// What a document's run is compared with: the recordings of the base, which stay while the document goes on to other
/// runs, and further recordings of the new side, which go with its run.
class Baseline : public QObject {
    Q_OBJECT

public:
    /// Made on first use, and owned by the document.
    static Baseline& of(Document& document);

    bool isSet() const { return !m_base.empty(); }
    /// Whether a recording of either side, other than the document's, is still being read.
    bool isOpening() const;
    /// Empty unless it is set and all is read. The document's run is the first of the new side.
    BothSides<Recordings> runs() const;
    /// A run that is only in memory has an empty path.
    BothSides<QStringList> paths() const;

    /// Takes the new side, once the document's run is whole.
    bool canMark() const { return m_document.state() == Document::State::Ready; }
    void mark();

    /// A refusal goes to the window's banner too, and nothing changes.
    Status open(const QStringList& paths, const LoadOptions& options = {});
    Status add(std::size_t side, const QStringList& paths, const LoadOptions& options = {});
    /// These two ask for the files.
    void choose(QWidget* parent);
    void chooseMore(std::size_t side, QWidget* parent);
    void clear();

    /// The sides change places, and the document opens the first recording of the base.
    void swap();

    /// Runs the program again. Its recording joins the new side, where it would otherwise replace it.
    void repeat();

    /// A recording has ended: shows the comparison, unless it was made to fill some other page.
    void runEnded();

Q_SIGNALS:
    void changed();

private:
    struct Member {
        QString path;
        std::shared_ptr<Document> document;
    };
    using Members = std::vector<Member>;

    explicit Baseline(Document& document);

    Result<Members> read(const QStringList& paths, const LoadOptions& options);
    QStringList askForFiles(QWidget* parent, const QString& title) const;
    Members newSide() const;
    void noteReplacement();

    Document& m_document;
    Members m_base;
    Members m_further; ///< Of the new side.
    Members m_keep;    ///< What repeat() wants beside the next run...
    Members m_kept;    ///< ...which has begun, and gets them if it ends as a recording of this window.
    bool m_awaitsRun;  ///< The document has no run, so the next one is not a further change.
    bool m_forOtherPage = false;
};

} // namespace wg::ui
