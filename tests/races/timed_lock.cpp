// GCC 12's ThreadSanitizer does not know pthread_mutex_clocklock, with which std::timed_mutex waits, so it would report
// all that such a mutex guards. In the instrumented build, the linker sends those calls here.

#include <ctime>
#include <pthread.h>

// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming): the linker's name
extern "C" int __wrap_pthread_mutex_clocklock(pthread_mutex_t* mutex, clockid_t clock, const timespec* deadline)
{
    timespec now{};
    timespec limit{};
    clock_gettime(clock, &now);
    clock_gettime(CLOCK_REALTIME, &limit);
    limit.tv_sec += deadline->tv_sec - now.tv_sec + 1;
    return pthread_mutex_timedlock(mutex, &limit);
}
