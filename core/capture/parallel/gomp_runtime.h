#pragma once

#include <vector>

namespace wg {

/// One copy of an OpenMP runtime with GCC's interface. A process can have several, since Python's wheels each bring
/// their own. A call must reach the copy that its caller uses for all else, or omp_get_thread_num() would be wrong.
class GompRuntime {
public:
    /// The one that the code at this address would call without us. It is quick for an address that it has seen.
    static const GompRuntime& of(const void* code);

    /// `index` counts in WG_GOMP_FUNCTIONS.
    void* function(std::size_t index) const { return m_functions[index]; }

    /// LLVM's and Intel's runtimes have GCC's interface too, and report through OMPT.
    bool hasOmpt() const { return m_start != nullptr; }
    void start() const { m_start(); }

private:
    static const GompRuntime& find(const void* code);

    std::vector<void*> m_functions;
    int (*m_start)() = nullptr;
};

} // namespace wg
