#include "ui/advice/adviser.h"

#include "core/advice/advice.h"
#include "core/code/code_library.h"

namespace wg::ui {
namespace {

/// Not a derived value itself, since advice that was cancelled is incomplete and must not be kept.
struct KnownAdvice {
    mutable std::mutex mutex;
    mutable std::map<std::pair<const Model*, std::vector<std::string>>, Advice> byModel;
};

} // namespace

std::function<Advice(const Run&, const Cancelled&)> Adviser::work(Changes changes, const StepChoice& steps,
                                                                  const std::vector<std::string>& ignoredRules)
{
    if (changes.newRun || !m_library)
        m_library = std::make_shared<CodeLibrary>();
    return [library = m_library, steps, ignoredRules](const Run& run, const Cancelled& cancelled) {
        const Model& model = Model::of(run, steps);
        const auto& known = run.derived.get<KnownAdvice>([] { return KnownAdvice(); });
        const std::scoped_lock lock(known.mutex);
        if (const auto found = known.byModel.find({&model, ignoredRules}); found != known.byModel.end())
            return found->second;
        Advice advice =
            advise(model, {.library = library.get(), .cancelled = &cancelled, .ignoredRules = ignoredRules});
        if (!cancelled)
            known.byModel[{&model, ignoredRules}] = advice;
        return advice;
    };
}

} // namespace wg::ui
