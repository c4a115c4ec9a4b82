#pragma once

#include <QWidget>

namespace wg::ui {

class Document;

/// The list of pages at the window's left.
class SideBar : public QWidget {
public:
    explicit SideBar(Document& document);

    /// Icons only.
    void setCompact(bool compact);

protected:
    void paintEvent(QPaintEvent* event) override;
};

} // namespace wg::ui
