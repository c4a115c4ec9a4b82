#include "ui/launch/launch_form.h"

#include "ui/kit/theme/text.h"
#include "ui/kit/widgets/controls.h"
#include "ui/launch/capture_chooser.h"
#include "ui/launch/metric_picker.h"

#include <QButtonGroup>
#include <QCheckBox>
#include <QFileDialog>
#include <QGridLayout>
#include <QLabel>
#include <QLineEdit>
#include <QPainter>
#include <QPushButton>
#include <QRadioButton>
#include <QStyleOption>
#include <QTimer>

namespace wg::ui {
namespace {

constexpr const char* refusedProperty = "countersRefused";

class PresetTile : public QRadioButton {
public:
    explicit PresetTile(const Preset& preset) : QRadioButton(preset.title), m_preset(preset)
    {
        setAttribute(Qt::WA_Hover);
        setAccessibleDescription(QString(preset.shows) + ' ' + preset.cost);
        setToolTip(plainToolTip(accessibleDescription() + "\n--collect " + preset.collectors));
        setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    }

    QSize sizeHint() const override { return {240, 70}; }
    QSize minimumSizeHint() const override { return sizeHint(); }

protected:
    bool hitButton(const QPoint& at) const override { return rect().contains(at); }

    void paintEvent(QPaintEvent*) override
    {
        const Theme& t = theme();
        QPainter painter(this);
        painter.setRenderHint(QPainter::Antialiasing);
        painter.setPen(QPen(isChecked() ? t.accent : t.border, hasFocus() ? 2 : 1));
        painter.setBrush(isChecked() ? withAlpha(t.accent, 0.07) : underMouse() ? t.hover : Qt::transparent);
        const double inset = painter.pen().widthF() / 2;
        painter.drawRoundedRect(QRectF(rect()).adjusted(inset, inset, -inset, -inset), 7, 7);
        QStyleOptionButton mark;
        initStyleOption(&mark);
        mark.rect = QRect(12, 10, 16, 16);
        style()->drawPrimitive(QStyle::PE_IndicatorRadioButton, &mark, &painter, this);

        const auto line = [&](int top, const QString& text, const QFont& font, const QColor& color) {
            painter.setFont(font);
            painter.setPen(color);
            painter.drawText(QRect(37, top, width() - 43, 18), Qt::AlignVCenter,
                             painter.fontMetrics().elidedText(text, Qt::ElideRight, width() - 43));
        };
        const bool refused = m_preset.needsCounters && property(refusedProperty).toBool();
        QFont detail = ui::font(Font::Body);
        detail.setPixelSize(12);
        line(9, text(), ui::font(Font::Strong), t.text);
        line(27, m_preset.shows, detail, t.text);
        line(44, refused ? "No counter permission here: gives the timeline only." : m_preset.cost, detail,
             refused ? t.warning : t.mutedText);
    }

private:
    const Preset& m_preset;
};

QString withHome(const QString& path)
{
    return path == "~" || path.startsWith("~/") ? QDir::homePath() + path.mid(1) : path;
}

Result<QStringList> wordsOf(const QLineEdit& field)
{
    auto words = splitWords(field.text());
    if (!words)
        return Error{field.accessibleName().toStdString() + ": " + words.error().message};
    return words;
}

} // namespace

LaunchForm::LaunchForm(std::function<void()> onRun)
    : Card("Profile a program"), m_onRun(std::move(onRun)), m_grid(new QGridLayout), m_capture(new CaptureChooser),
      m_passes(makeElidedLabel({}, Font::Body, Tone::Muted)), m_presets(new QButtonGroup(this)),
      m_isolated(new QCheckBox("Isolate kernels")), m_stacks(new QCheckBox("Call stacks")),
      m_operators(new QCheckBox("Operators")), m_memory(new QCheckBox("Memory")),
      m_parallel{
          {"mpi", new QCheckBox("MPI")}, {"openmp", new QCheckBox("OpenMP")}, {"cpu", new QCheckBox("CPU counters")}},
      m_run(makePrimaryButton("Run"))
{
    setNote("Any CUDA program or Python script, as it is");
    m_grid->setSpacing(spacing::small + 2);
    m_grid->setColumnStretch(1, 1);
    m_grid->setColumnMinimumWidth(0, 88);
    body().addLayout(m_grid);

    auto* chooseProgram = new QPushButton("Browse…");
    auto* chooseFolder = new QPushButton("Browse…");
    m_program = addField("Program", "./train, python, torchrun…", chooseProgram);
    m_arguments = addField("Arguments", "Quoted as in a shell");
    m_folder = addField("Folder", QDir::currentPath(), chooseFolder);
    m_environment = addField("Environment", "NAME=VALUE …");
    m_host = addField("Host", "This machine, or one that ssh reaches with a key");
    addPresets();
    addMetrics();
    const int captureRow = m_grid->rowCount();
    m_grid->addWidget(makeLabel("Capture", Font::Body, Tone::Muted), captureRow, 0);
    m_grid->addWidget(m_capture, captureRow, 1, 1, 2);
    m_options = addField("Options", "For warpglass record, such as --device 1");

    m_run->setMinimumWidth(120);
    m_run->setToolTip(plainToolTip("Run and record (Ctrl+R)"));
    auto* footer = new QGridLayout;
    footer->setVerticalSpacing(spacing::small);
    footer->setColumnStretch(1, 1);
    auto* extras = new QHBoxLayout;
    extras->setSpacing(spacing::medium);
    for (QCheckBox* box : {m_stacks, m_operators, m_memory}) {
        box->setToolTip(plainToolTip("In every step, which is slower. Automatic takes them from a few steps."));
        extras->addWidget(box);
    }
    extras->addStretch();
    auto* parallel = new QHBoxLayout;
    parallel->setSpacing(spacing::medium);
    for (const auto& [name, box] : m_parallel)
        parallel->addWidget(box);
    parallel->addStretch();
    m_extras = new QHBoxLayout;
    m_extras->setSpacing(spacing::medium);
    m_extras->addLayout(extras);
    m_extras->addLayout(parallel, 1);
    footer->addLayout(m_extras, 0, 0, 1, 3);
    footer->addWidget(m_isolated, 1, 0);
    footer->addWidget(
        makeElidedLabel("For finer Hotspots. GPU work takes 5 to 10 times as long.", Font::Body, Tone::Muted), 1, 1);
    footer->addWidget(m_run, 1, 2);
    m_grid->addLayout(footer, m_grid->rowCount(), 1, 1, 2);

    connect(m_run, &QPushButton::clicked, this, m_onRun);
    connect(m_presets, &QButtonGroup::idToggled, this,
            [this] { m_isolated->setEnabled(std::cmp_equal(m_presets->checkedId(), hotspotsPreset)); });
    connect(chooseProgram, &QPushButton::clicked, this, [this] {
        if (const QString path = QFileDialog::getOpenFileName(this, "Program", m_folder->text()); !path.isEmpty())
            setProgram(path);
    });
    connect(chooseFolder, &QPushButton::clicked, this, [this] {
        if (const QString path = QFileDialog::getExistingDirectory(this, "Folder", m_folder->text()); !path.isEmpty())
            m_folder->setText(path);
    });

    setFocusProxy(m_program);
}

QLineEdit* LaunchForm::addField(const QString& label, const QString& hint, QWidget* tool)
{
    auto* field = new QLineEdit;
    field->setObjectName(label.toLower());
    field->setAccessibleName(label);
    field->setPlaceholderText(hint);
    const int row = m_grid->rowCount();
    m_grid->addWidget(makeLabel(label, Font::Body, Tone::Muted), row, 0);
    m_grid->addWidget(field, row, 1, 1, tool != nullptr ? 1 : 2);
    if (tool != nullptr)
        m_grid->addWidget(tool, row, 2);
    connect(field, &QLineEdit::returnPressed, m_run, &QPushButton::click);
    return field;
}

void LaunchForm::addPresets()
{
    m_tiles = new QGridLayout;
    m_tiles->setContentsMargins(0, spacing::small, 0, spacing::small);
    const int row = m_grid->rowCount();
    QLabel* label = makeLabel("Collect", Font::Body, Tone::Muted);
    label->setContentsMargins(0, spacing::large, 0, 0);
    m_grid->addWidget(label, row, 0, Qt::AlignTop);
    m_grid->addLayout(m_tiles, row, 1, 1, 2);
    for (int i = 0; const Preset& preset : presets())
        m_presets->addButton(new PresetTile(preset), i++);
    placePresets(m_tilesInPairs);
}

void LaunchForm::placePresets(bool inPairs)
{
    m_tilesInPairs = inPairs;
    for (int i = 0; QAbstractButton* tile : m_presets->buttons()) {
        m_tiles->removeWidget(tile);
        if (inPairs && i > 0)
            m_tiles->addWidget(tile, (i + 1) / 2, (i + 1) % 2);
        else
            m_tiles->addWidget(tile, i, 0, 1, 2);
        ++i;
    }
}

void LaunchForm::resizeEvent(QResizeEvent*)
{
    constexpr int narrowestWithPairs = 720; // In less, the costs and the check boxes would be cut off.
    if (const bool inPairs = width() >= narrowestWithPairs; inPairs != m_tilesInPairs)
        placePresets(inPairs);
    m_extras->setDirection(m_tilesInPairs ? QBoxLayout::LeftToRight : QBoxLayout::TopToBottom);
}

void LaunchForm::addMetrics()
{
    auto* choose = new QPushButton("Choose…");
    m_metrics = addField("Metrics", "For Deep counters: the full set, unless you choose", choose);
    m_grid->addWidget(m_passes, m_grid->rowCount(), 1, 1, 2);
    m_passes->hide();
    connect(choose, &QPushButton::clicked, this, [this] {
        auto* picker = new MetricPicker(this, metrics());
        picker->setAttribute(Qt::WA_DeleteOnClose);
        connect(picker, &QDialog::accepted, this, [this, picker] {
            m_metrics->setText(picker->chosen().join(", "));
            m_presets->button(static_cast<int>(LaunchSettings{.collectors = {"counters"}}.preset()))->setChecked(true);
        });
        picker->open();
    });
    auto* pause = new QTimer(this);
    pause->setSingleShot(true);
    pause->setInterval(300);
    connect(pause, &QTimer::timeout, this, &LaunchForm::countPasses);
    const auto changed = [this, pause] {
        m_metrics->setEnabled(collectors().contains("counters"));
        m_passes->setVisible(m_metrics->isEnabled());
        m_passes->setText("Counting passes…");
        delete m_counting;
        pause->start();
    };
    connect(m_metrics, &QLineEdit::textChanged, this, changed);
    connect(m_presets, &QButtonGroup::idToggled, this, changed);
}

void LaunchForm::countPasses()
{
    if (!m_metrics->isEnabled())
        return;
    m_counting = queryPasses(this, metrics(), {}, [this](const QString& text) {
        m_passes->setText(text);
        m_passes->setToolTip(plainToolTip(text));
    });
}

QStringList LaunchForm::metrics() const
{
    return m_metrics->text().replace(',', ' ').split(' ', Qt::SkipEmptyParts);
}

QStringList LaunchForm::collectors() const
{
    QStringList names = QString(presets()[std::max(m_presets->checkedId(), 0)].collectors).split(',');
    if (m_isolated->isEnabled() && m_isolated->isChecked())
        names << "isolated";
    if (m_stacks->isChecked())
        names << "stacks";
    if (m_operators->isChecked())
        names << "operators";
    if (m_memory->isChecked())
        names << "memory";
    for (const auto& [name, box] : m_parallel) {
        if (box->isChecked())
            names << name;
    }
    return names;
}

Result<LaunchSettings> LaunchForm::settings() const
{
    LaunchSettings settings{.collectors = collectors(), .host = m_host->text().trimmed()};
    const auto expanded = [&](const QString& path) { return settings.host.isEmpty() ? withHome(path) : path; };
    settings.folder = expanded(m_folder->text().trimmed());
    // A whole command may be typed as the program, unless that is a file's name with a space in it.
    const QString program = expanded(m_program->text().trimmed());
    const auto first = QFileInfo(QDir(settings.folder), program).isFile() ? QStringList(program) : wordsOf(*m_program);
    const auto arguments = wordsOf(*m_arguments);
    const auto environment = wordsOf(*m_environment);
    const auto options = wordsOf(*m_options);
    const auto capture = m_capture->words();
    for (const auto* words : {&first, &arguments, &environment, &options, &capture})
        WG_TRY(*words);
    if (first->isEmpty())
        return Error{"choose a program to run"};
    for (const QString& word : *first + *arguments)
        settings.command << expanded(word);
    settings.environment = *environment;
    settings.capture = *capture;
    settings.options = *options;
    settings.metrics = metrics();
    return settings;
}

void LaunchForm::setSettings(const LaunchSettings& settings)
{
    m_program->setText(joinWords(settings.command.mid(0, 1)));
    m_arguments->setText(joinWords(settings.command.mid(1)));
    m_folder->setText(settings.folder);
    m_host->setText(settings.host);
    m_environment->setText(joinWords(settings.environment));
    m_metrics->setText(settings.metrics.join(", "));
    m_capture->setWords(settings.capture);
    m_options->setText(joinWords(settings.options));
    m_isolated->setChecked(settings.collectors.contains("isolated"));
    m_stacks->setChecked(settings.collectors.contains("stacks"));
    m_operators->setChecked(settings.collectors.contains("operators"));
    m_memory->setChecked(settings.collectors.contains("memory"));
    for (const auto& [name, box] : m_parallel)
        box->setChecked(settings.collectors.contains(name));
    m_presets->button(static_cast<int>(settings.preset()))->setChecked(true);
}

void LaunchForm::setProgram(const QString& path)
{
    const bool script = path.endsWith(".py") && !QFileInfo(path).isExecutable();
    m_program->setText(script ? "python3" : path);
    m_arguments->setText(script ? joinWords({path}) : QString());
    m_folder->setText(QFileInfo(path).absolutePath());
}

void LaunchForm::setRunEnabled(bool enabled)
{
    m_run->setEnabled(enabled);
}

void LaunchForm::setCountersRefused(bool refused)
{
    for (QAbstractButton* tile : m_presets->buttons())
        tile->setProperty(refusedProperty, refused);
    update();
}

} // namespace wg::ui
