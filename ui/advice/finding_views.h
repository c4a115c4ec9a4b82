#pragma once

#include "core/advice/advice.h"
#include "ui/kit/widgets/card.h"

#include <QAbstractButton>

class QPushButton;

// Both views are filled again in place, so that a live update cannot take a button from under the pointer.

namespace wg::ui {

class Document;
class CodeExample;
class FigureList;
class WhatIfControl;

/// Goes to the most exact place that a finding names: an instruction, a stretch of time, or a kernel.
void goToFinding(Document& document, const Finding& finding);

/// A finding in full: what it saves, the evidence, the fix, and where to look.
class FindingCard : public Card {
public:
    FindingCard(Document& document, std::function<void(const std::string&)> ignoreRule);

    void setFinding(const Advice& advice, const Finding& finding, std::size_t rank);

private:
    Finding m_finding;
    QLabel* m_caption;
    QLabel* m_saving;
    QLabel* m_share;
    QLabel* m_headline;
    QLabel* m_evidence;
    QLabel* m_fix;
    QLabel* m_note;
    CodeExample* m_example;
    FigureList* m_bars;
    WhatIfControl* m_whatIf;
    QPushButton* m_code;
    QPushButton* m_timeline;
    QPushButton* m_kernel;
    QPushButton* m_operator;
    QPushButton* m_memory;
    QPushButton* m_measure;
    Document& m_document;
};

/// A finding's title and saving, which lead to its place.
class FindingRow : public QAbstractButton {
public:
    explicit FindingRow(Document& document);

    void setFinding(const Advice& advice, const Finding& finding, std::size_t rank);

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    Finding m_finding;
    QLabel* m_title;
    QLabel* m_saving;
    std::size_t m_rank = 0;
};

} // namespace wg::ui
