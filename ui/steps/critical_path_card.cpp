#include "ui/steps/critical_path_card.h"

#include "core/tables/step_tables.h"
#include "ui/kit/models/field_columns.h"
#include "ui/kit/theme/text.h"
#include "ui/kit/widgets/controls.h"
#include "ui/kit/widgets/table_view.h"

#include <QDoubleSpinBox>
#include <QHBoxLayout>
#include <QLabel>
#include <QLineEdit>

namespace wg::ui {
namespace {

const FieldColumns<PathItem>& pathColumns()
{
    static const FieldColumns<PathItem> columns(criticalPathFields(),
                                                {{"short_name"}, {"share", 130}, {"time_ns", 82}});
    return columns;
}

} // namespace

struct CriticalPathCard::Answer {
    std::vector<PathItem> items;
    std::string text;
    bool isChanged = false;
    bool hasSteps = false;
};

CriticalPathCard::CriticalPathCard(Document& document)
    : Card("Critical path", Padding::Flush), m_document(document), m_job(document),
      m_table(new TableView("critical-path", pathColumns().columns())),
      m_pattern(makeSearchField("a kernel, copy or range")), m_factor(new QDoubleSpinBox),
      m_answer(makeParagraph({}, Tone::Muted))
{
    m_pattern->setAccessibleName("What runs faster");
    m_factor->setAccessibleName("How many times as fast");
    m_factor->setRange(0.1, 1000);
    m_factor->setDecimals(1);
    m_factor->setSingleStep(0.5);
    m_factor->setValue(2);
    m_factor->setSuffix("×");
    m_table->setPlaceholder("The run has no GPU work.");

    auto* question = new QHBoxLayout;
    question->setSpacing(spacing::small);
    question->addWidget(makeLabel("What if", Font::Strong));
    question->addWidget(m_pattern, 1);
    question->addWidget(makeLabel("ran"));
    question->addWidget(m_factor);
    question->addWidget(makeLabel("as fast?"));
    auto* whatIf = new QVBoxLayout;
    whatIf->setContentsMargins(spacing::large, spacing::small, spacing::large, spacing::medium);
    whatIf->setSpacing(spacing::small);
    whatIf->addLayout(question);
    whatIf->addWidget(m_answer);
    body().addWidget(m_table, 1);
    body().addLayout(whatIf);

    connect(m_pattern, &QLineEdit::textChanged, this, [this] { refresh({}); });
    connect(m_factor, &QDoubleSpinBox::valueChanged, this, [this] { refresh({}); });
    connect(m_table, &TableView::rowChosen, this, [this](int row) {
        if (const KernelId kernel = m_items[static_cast<std::size_t>(row)].kernel; kernel.valid())
            m_document.selectKernel(kernel);
    });
    connect(m_table, &TableView::rowActivated, this,
            [this](int row) { suggest(m_items[static_cast<std::size_t>(row)]); });
}

void CriticalPathCard::suggest(const PathItem& item)
{
    if (item.pattern.empty())
        m_answer->setText("That cannot be made faster alone. Choose a kernel, a copy or a range.");
    else
        m_pattern->setText(toQt(item.pattern));
}

void CriticalPathCard::refresh(Changes changes)
{
    const SpeedUp speedUp{m_pattern->text().trimmed().toStdString(), m_factor->value()};
    m_job.start(
        changes,
        [speedUp, choice = m_document.stepChoice()](const Run& run) {
            const Model& model = Model::of(run, choice);
            Answer answer{.text = "Type a name, or double-click a row.", .hasSteps = !model.steps().empty()};
            Edit edit;
            if (!speedUp.pattern.empty()) {
                const Result<Prediction> prediction = predict(model, {&speedUp, 1});
                answer.text =
                    prediction ? describePrediction(model, *prediction) : "No kernel, copy or range has such a name.";
                answer.isChanged = static_cast<bool>(prediction);
                edit = prediction ? prediction->edit : Edit();
            }
            answer.items = criticalPath(model, edit);
            return answer;
        },
        [this](const RunPtr& run, Answer answer) {
            setNote(answer.isChanged ? "after the change" : answer.hasSteps ? "of a steady step" : "of all GPU work");
            m_answer->setText(toQt(answer.text));
            m_items = std::move(answer.items);
            m_table->setCurrentRow(-1);
            m_table->setRows(m_items.size(), pathColumns().cells(run, m_items));
        });
}

void CriticalPathCard::clear()
{
    const QSignalBlocker quiet(m_pattern);
    m_pattern->clear();
    m_table->clear();
    m_items.clear();
}

} // namespace wg::ui
