#pragma once

#include "core/advice/advice.h"
#include "ui/advice/adviser.h"
#include "ui/document/job.h"
#include "ui/kit/widgets/widget_list.h"
#include "ui/page/page.h"

class QCheckBox;
class QLabel;
class QLineEdit;
class QPushButton;
class QToolButton;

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
    void judge(Changes changes);
    void fill();
    bool isWanted(const Finding& finding, bool isMinor) const;

    Job m_job;
    Adviser m_adviser;
    Advice m_advice;
    std::size_t m_limit = 0;
    bool m_withMinor = false;
    std::vector<std::string> m_ignoredRules;
    QLabel* m_summary;
    QToolButton* m_restore;
    QCheckBox* m_onlyKernel;
    QLineEdit* m_search;
    Banner* m_verdict;
    Banner* m_hint;
    WidgetList<FindingCard> m_cards;
    QPushButton* m_more;
    RunTimeCard* m_time;
    KernelClassCard* m_classes;
};

} // namespace wg::ui
