#pragma once

#include "core/capture/stacks/python_unwinder.h"

#include <optional>

// Names each torch.nn.Module as named_modules() of its model does. The model is the outermost module on the stack.
//
// A module that has been named is recognised without the GIL, by its address and a weak reference. Naming a new one
// takes the GIL, and reads dictionaries through Python's C interface. No Python code runs and no hook is installed,
// so torch.compile sees no difference.

namespace wg {

class ModuleNames {
public:
    ModuleNames(const PythonRuntime& python, StackTable& table, SourceWriter& out);

    /// Of a module that the calling thread is in.
    bool isNamed(std::uintptr_t module);

    /// A module takes the place of the frame of its call, which says nothing more. Appends the modules' labels,
    /// outermost first, and returns false if one has no name yet.
    bool replaceCalls(std::span<PythonFrame> frames, std::vector<std::uint32_t>& labels);

    /// Names the modules of the calling thread's frames. It must hold no lock that another thread could wait for.
    void learn(std::span<const PythonFrame> frames);

private:
    struct Name {
        std::uint32_t frame = 0;
        std::uint32_t label = 0; ///< A string, for its range on the timeline.
    };

    struct Known {
        Name name;
        void* weakReference = nullptr;
        std::string path;
        std::string root;
        std::uintptr_t model = 0; ///< The module that `root` stands for.
    };

    /// Python's functions, in a process that has them.
    struct Api {
        int (*takeGil)();
        void (*releaseGil)(int);
        void (*fetchError)(void**, void**, void**);
        void (*restoreError)(void*, void*, void*);
        void (*release)(void*);
        void* (*newWeakReference)(void*, void*);
        void* (*attributesOf)(void*, void*);
        void* (*item)(void*, const char*);
        int (*nextItem)(void*, std::ptrdiff_t*, void**, void**);
        const char* (*text)(void*, std::ptrdiff_t*);
    };

    using Children = std::vector<std::pair<std::string, std::uintptr_t>>;

    bool isAlive(std::uintptr_t module, const Known& known) const;
    const Known* findCurrent(std::uintptr_t module) const;
    std::optional<Known> lookUp(std::uintptr_t module);
    std::optional<Children> childrenOf(std::uintptr_t module) const;
    std::uintptr_t moduleIn(std::uintptr_t slot) const;
    std::string classOf(std::uintptr_t module) const;
    std::string newRootName(std::uintptr_t module);
    void name(std::uintptr_t module, const Known& place, int depth);
    void nameChildren(std::uintptr_t module, const Known& place, const std::string& formerRoot, int depth);
    void forgetDead();

    const PythonRuntime& m_python;
    StackTable& m_table;
    SourceWriter& m_out;
    Api m_api{};
    std::mutex m_mutex; ///< Guards what follows. Python is never called under it.
    std::unordered_map<std::uintptr_t, Known> m_known;
    std::map<std::string, std::uintptr_t> m_roots;
    std::size_t m_highestNumber = 0;
    std::size_t m_sizeAfterSweep = 0;
};

} // namespace wg
