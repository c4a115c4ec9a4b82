#pragma once

#include <QWidget>

namespace wg::ui {

class Document;

/// The list of pages at the window's left.
class SideBar : public QWidget {
public:
    explicit SideBar(Document& document);

    /// Icons only.
    bool isCompact() const;
    /// The user's choice, which is remembered.
    void chooseCompact(bool compact);
    /// It turns compact when room gets short, and goes back to the user's choice when there is room again.
    void setShortOfRoom(bool isShort);

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    void setCompact(bool compact);

    bool m_isShortOfRoom = false;
};

} // namespace wg::ui
