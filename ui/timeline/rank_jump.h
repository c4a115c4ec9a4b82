#pragma once

#include "ui/document/document.h"

namespace wg::ui {

/// Takes a page's user to a rank's lanes on the timeline. A document has one.
class RankJump : public QObject {
    Q_OBJECT

public:
    static RankJump& of(Document& document);

    /// Shows the timeline and has it bring the lanes into view.
    void reveal(ProcessId process, DeviceId device);

Q_SIGNALS:
    void requested(wg::ProcessId process, wg::DeviceId device);

private:
    explicit RankJump(Document& document);

    Document& m_document;
};

} // namespace wg::ui
