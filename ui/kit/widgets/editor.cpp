#include "ui/kit/widgets/editor.h"

#include <QFileInfo>
#include <QInputDialog>
#include <QProcess>
#include <QSettings>
#include <QStandardPaths>

namespace wg::ui {
namespace {

constexpr const char* settingKey = "editor";

constexpr std::array knownCommands{"code --goto %f:%l",
                                   "cursor --goto %f:%l",
                                   "zed %f:%l",
                                   "clion --line %l %f",
                                   "qtcreator -client %f:%l",
                                   "kate --line %l %f",
                                   "subl %f:%l",
                                   "gedit +%l %f",
                                   "emacsclient --no-wait +%l %f",
                                   "gvim +%l %f"};

bool askForCommand(QWidget* parent, const QString& problem)
{
    QStringList commands;
    if (const QString chosen = QSettings().value(settingKey).toString(); !chosen.isEmpty())
        commands << chosen;
    for (const QString command : knownCommands) {
        if (!QStandardPaths::findExecutable(command.section(' ', 0, 0)).isEmpty())
            commands << command;
    }
    commands.removeDuplicates();
    bool isAccepted = false;
    const QString command =
        QInputDialog::getItem(parent, "Editor",
                              problem + "The command that opens the file %f at the line %l:", commands, 0, true,
                              &isAccepted)
            .trimmed();
    if (isAccepted)
        QSettings().setValue(settingKey, command);
    return isAccepted && !command.isEmpty();
}

} // namespace

QStringList editorWords(const QString& command, const QString& path, std::uint32_t line)
{
    QStringList words = QProcess::splitCommand(command);
    for (QString& word : words)
        word.replace("%l", QString::number(line)).replace("%f", path);
    return command.contains("%f") ? words : words << path;
}

bool canEdit(const QString& path)
{
    const QFileInfo file(path);
    return path.startsWith('/') && file.isFile();
}

bool chooseEditor(QWidget* parent)
{
    return askForCommand(parent, {});
}

void openInEditor(QWidget* parent, const QString& path, std::uint32_t line)
{
    if (!canEdit(path) ||
        (QProcess::splitCommand(QSettings().value(settingKey).toString()).isEmpty() && !chooseEditor(parent)))
        return;
    while (true) {
        const QStringList words = editorWords(QSettings().value(settingKey).toString(), path, line);
        const bool hasProgram = !words.isEmpty() && !words.front().contains(path);
        if ((hasProgram && QProcess::startDetached(words.front(), words.mid(1))) ||
            !askForCommand(parent, "That command could not be started.\n"))
            return;
    }
}

} // namespace wg::ui
