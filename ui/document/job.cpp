#include "ui/document/job.h"

#include <QCoreApplication>
#include <QPointer>
#include <QThreadPool>
#include <QTimer>

namespace wg::ui {
namespace {

/// While a run grows, a job rests this many times as long as it worked.
constexpr int restPerWork = 2;
constexpr DurationNs longestRestNs = second;

/// Not the global pool: Qt paints large fills on that one and waits for them.
QThreadPool& pool()
{
    static QPointer<QThreadPool> threads;
    if (!threads) {
        threads = new QThreadPool(QCoreApplication::instance());
        // Enough that a short job need not wait behind a long one, even on two cores.
        threads->setMaxThreadCount(std::max(threads->maxThreadCount(), 6));
        qAddPostRoutine([] { threads->waitForDone(); });
    }
    return *threads;
}

} // namespace

/// Touched only on the GUI thread. The pool holds it weakly.
class Job::Runner : public std::enable_shared_from_this<Runner> {
public:
    explicit Runner(Document& document) : m_document(&document)
    {
        m_rest.setSingleShot(true);
        QObject::connect(&m_rest, &QTimer::timeout, &m_rest, [this] { startNext(); });
        QObject::connect(&document, &Document::runReplaced, &m_rest, [this] {
            if (m_document->run() != m_requested.lock())
                cancel();
        });
    }

    bool isBusy() const { return m_busy; }

    void submit(bool coalesce, Task task)
    {
        if (!m_document || !m_document->run())
            return;
        if (!coalesce)
            drop();
        m_next = std::move(task);
        m_requested = m_document->run();
        updateBusy();
        startNext();
    }

    void cancel()
    {
        drop();
        updateBusy();
    }

private:
    void drop()
    {
        if (m_running)
            *m_running = true;
        m_next = nullptr;
        m_rest.stop();
    }

    void updateBusy()
    {
        const bool busy = m_next || (m_running && !*m_running);
        if (std::exchange(m_busy, busy) != busy && m_document)
            m_document->countJob(busy ? 1 : -1);
    }

    void startNext()
    {
        if (m_running || !m_next || m_rest.isActive() || !m_document)
            return;
        m_running = std::make_shared<Cancelled>(false);
        pool().start([self = weak_from_this(), task = std::exchange(m_next, nullptr), run = m_document->run(),
                      cancelled = m_running] {
            const TimeNs beginNs = steadyClockNs();
            Delivery delivery;
            QString failure;
            try {
                delivery = task(run, *cancelled);
            } catch (const std::exception& error) {
                failure = QString("This page could not be computed: %1").arg(error.what());
            }
            QMetaObject::invokeMethod(
                QCoreApplication::instance(),
                [self, delivery = std::move(delivery), failure, workNs = steadyClockNs() - beginNs] {
                    if (const auto runner = self.lock())
                        runner->finish(delivery, failure, workNs);
                },
                Qt::QueuedConnection);
        });
    }

    void finish(const Delivery& delivery, const QString& failure, DurationNs workNs)
    {
        if (!*std::exchange(m_running, nullptr) && m_document) {
            if (m_document->state() != Document::State::Ready)
                m_rest.start(static_cast<int>(std::min(workNs * restPerWork, longestRestNs) / millisecond));
            if (delivery)
                delivery();
            else
                Q_EMIT m_document->problem(failure);
        }
        startNext();
        updateBusy();
    }

    QPointer<Document> m_document;
    std::weak_ptr<const Run> m_requested; ///< Tells a request made for the new run from one left over from the old.
    std::shared_ptr<Cancelled> m_running;
    Task m_next;
    QTimer m_rest;
    bool m_busy = false;
};

Job::Job(Document& document) : m_runner(std::make_shared<Runner>(document)) {}

Job::~Job()
{
    cancel();
}

void Job::submit(bool coalesce, Task task)
{
    m_runner->submit(coalesce, std::move(task));
}

void Job::cancel()
{
    m_runner->cancel();
}

bool Job::isBusy() const
{
    return m_runner->isBusy();
}

} // namespace wg::ui
