#include "ui/advice/adviser.h"

#include "core/advice/advice.h"
#include "core/code/code_library.h"

namespace wg::ui {

std::function<Advice(const Run&, const Cancelled&)> Adviser::work(Changes changes)
{
    if (changes.newRun || !m_library)
        m_library = std::make_shared<CodeLibrary>();
    return [library = m_library](const Run& run, const Cancelled& cancelled) {
        return advise(run, {.library = library.get(), .cancelled = &cancelled});
    };
}

} // namespace wg::ui
