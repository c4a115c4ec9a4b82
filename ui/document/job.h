#pragma once

#include "ui/document/document.h"

#include <atomic>
#include <functional>

namespace wg::ui {

/// Set once the result is no longer wanted; long work may look at it and return early.
using Cancelled = std::atomic<bool>;

/// One piece of background work of a page, of which the latest request wins. Keep it as a member: once it is
/// destroyed, or the document has a different run, nothing is delivered.
///
///     m_job.start(changes, [range](const Run& run) { return kernelTable(run, range); },
///                 [this](const RunPtr& run, KernelTable table) { fill(run, std::move(table)); });
///
/// `work` runs on a pool thread, so it captures by value and never `this`. It may take `const Cancelled&` as a second
/// parameter. `done` runs on the GUI thread, with the snapshot that `work` saw. Without a run, nothing happens.
class Job {
public:
    explicit Job(Document& document);
    ~Job();
    Job(const Job&) = delete;
    Job& operator=(const Job&) = delete;

    /// If the run only grew, work in progress still delivers and this follows it after a rest, so that results keep
    /// coming while live and leave the processor to the target. Any other request drops the earlier ones.
    template <class Work, class Done>
    void start(Changes changes, Work work, Done done)
    {
        submit(changes.onlyGrew(),
               [work = std::move(work),
                done = std::move(done)](const RunPtr& run, [[maybe_unused]] const Cancelled& cancelled) -> Delivery {
                   const auto compute = [&] {
                       if constexpr (std::is_invocable_v<const Work&, const Run&, const Cancelled&>)
                           return work(*run, cancelled);
                       else
                           return work(*run);
                   };
                   return [run, done, result = std::make_shared<decltype(compute())>(compute())] {
                       done(run, std::move(*result));
                   };
               });
    }

    template <class Work, class Done>
    void start(Work work, Done done)
    {
        start(Changes(), std::move(work), std::move(done));
    }

    void cancel();

    /// Whether a result is still to come.
    bool isBusy() const;

private:
    using Delivery = std::function<void()>;
    using Task = std::function<Delivery(const RunPtr&, const Cancelled&)>;
    class Runner;

    void submit(bool coalesce, Task task);

    std::shared_ptr<Runner> m_runner;
};

} // namespace wg::ui
