#include "app/cli/commands.h"
#include "core/export/writers.h"
#include "core/record/doctor.h"

#include <array>

namespace wg::cli {

int runDoctor(const DoctorArguments& arguments)
{
    constexpr std::array results{"ok", "limited", "failed", "skipped"};
    Table table{.name = "checks", .columns = {{"id"}, {"title"}, {"result"}, {"detail"}, {"fix"}}};
    std::string text;
    bool failed = false;
    for (const Check& check : checkMachine(arguments.cupti)) {
        const std::string result = results.at(static_cast<std::size_t>(check.result));
        table.rows.push_back({check.id, check.title, result, check.detail, textOrNull(check.fix)});
        text += labelledLine(result, check.title + ": " + check.detail);
        if (!check.fix.empty())
            text += labelledLine("", "Fix: " + check.fix + '.');
        failed = failed || check.result == CheckResult::Failed;
    }
    const int status = print(arguments.format == "json" ? writeJson({&table, 1}) : text);
    return status == 0 && failed ? 1 : status;
}

} // namespace wg::cli
