#pragma once

#include "ui/document/document.h"

namespace wg::ui {

/// The run that a document's run is compared with. It stays while the document goes on to other runs.
class Baseline : public QObject {
    Q_OBJECT

public:
    /// Made on first use, and owned by the document.
    static Baseline& of(Document& document);

    bool isSet() const { return m_base.state() != Document::State::Empty; }
    /// Null unless it is set and wholly read.
    RunPtr run() const;
    const QString& path() const { return m_path; }

    /// Takes the document's run, once that is whole.
    bool canMark() const { return m_document.state() == Document::State::Ready; }
    void mark();

    /// A refusal goes to the window's banner too, and the present baseline stays.
    Status open(const QString& path, const LoadOptions& options = {});
    /// Asks for a file, and shows the comparison.
    void choose(QWidget* parent);
    void clear();

    /// The document opens the baseline, and its own run becomes the baseline.
    void swap();

    /// A recording has ended: shows the comparison, unless it was made to fill some other page.
    void runEnded();

Q_SIGNALS:
    void changed();

private:
    explicit Baseline(Document& document);

    Document& m_document;
    Document m_base;
    QString m_path;
    bool m_forOtherPage = false;
};

} // namespace wg::ui
