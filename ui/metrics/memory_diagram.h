#pragma once

#include "core/analysis/counters/kernel_limits.h"

#include <QWidget>

namespace wg::ui {

/// The memory system from the kernel to DRAM, with the bytes on each link and the hit rate of each cache.
class MemoryDiagram : public QWidget {
public:
    MemoryDiagram();

    void setMemory(const MemoryHierarchy& memory);

protected:
    bool event(QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;

private:
    struct Unit {
        QString name;
        QString figure;
        QString caption;
        QString meaning;
    };

    /// Between a unit and the next. Reads flow towards the kernel.
    struct Link {
        std::optional<double> read;
        std::optional<double> written;
        QString meaning;
    };

    QRectF unitRect(std::size_t index) const;
    QRectF linkRect(std::size_t index) const;
    QRectF sharedRect() const;
    void paintShared(QPainter& painter, const Unit& shared) const;
    void paintFlow(QPainter& painter, const QRectF& area, std::optional<double> bytes, bool read) const;

    std::vector<Unit> m_units;
    std::vector<Link> m_links;
    std::optional<Unit> m_shared;
    QString m_footnote;
    double m_mostBytes = 0;
};

} // namespace wg::ui
