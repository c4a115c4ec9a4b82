#pragma once

#include "core/advice/advice.h"
#include "ui/advice/adviser.h"
#include "ui/document/job.h"
#include "ui/kit/widgets/widget_list.h"
#include "ui/page/page.h"

class QLabel;
class QLineEdit;
class QPushButton;

namespace wg::ui {

class Banner;
class FindingCard;
class KernelClassCard;
class RunTimeCard;

/// The findings of the whole run, ranked by the time that they would save.
class AdvicePage : public Page {
public:
    explicit AdvicePage(Document& document);

    void find() override;

protected:
    void refresh(Changes changes) override;
    void clear() override;

private:
    void fill();

    Job m_job;
    Adviser m_adviser;
    Advice m_advice;
    std::size_t m_limit = 0;
    bool m_withMinor = false;
    QLabel* m_summary;
    QLineEdit* m_search;
    Banner* m_verdict;
    Banner* m_hint;
    WidgetList<FindingCard> m_cards;
    QPushButton* m_more;
    RunTimeCard* m_time;
    KernelClassCard* m_classes;
};

} // namespace wg::ui
