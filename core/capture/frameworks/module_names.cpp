#include "core/capture/frameworks/module_names.h"

#include "core/format/names/operator_names.h"

#include <dlfcn.h>
#include <ranges>

namespace wg {
namespace {

constexpr int deepestModule = 64;

void* object(std::uintptr_t address)
{
    return reinterpret_cast<void*>(address);
}

template <class Function>
void bind(Function*& function, const char* name)
{
    function = reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
}

} // namespace

ModuleNames::ModuleNames(const PythonRuntime& python, StackTable& table, SourceWriter& out)
    : m_python(python), m_table(table), m_out(out)
{
    // All are in the stable interface of the versions whose frames we can read.
    bind(m_api.takeGil, "PyGILState_Ensure");
    bind(m_api.releaseGil, "PyGILState_Release");
    bind(m_api.fetchError, "PyErr_Fetch");
    bind(m_api.restoreError, "PyErr_Restore");
    bind(m_api.release, "Py_DecRef");
    bind(m_api.newWeakReference, "PyWeakref_NewRef");
    bind(m_api.attributesOf, "PyObject_GenericGetDict");
    bind(m_api.item, "PyDict_GetItemString");
    bind(m_api.nextItem, "PyDict_Next");
    bind(m_api.text, "PyUnicode_AsUTF8AndSize");
}

/// A weak reference has its object first, after the header that all objects have.
bool ModuleNames::isAlive(std::uintptr_t module, const Known& known) const
{
    return fieldAt<std::uintptr_t>(reinterpret_cast<std::uintptr_t>(known.weakReference) + m_python.layout.length) ==
           module;
}

/// A module that outlives its model is named anew.
const ModuleNames::Known* ModuleNames::findCurrent(std::uintptr_t module) const
{
    const auto found = m_known.find(module);
    if (found == m_known.end() || !isAlive(module, found->second))
        return nullptr;
    const Known& known = found->second;
    const auto model = m_known.find(known.model);
    return model != m_known.end() && isAlive(known.model, model->second) && model->second.root == known.root ? &known
                                                                                                             : nullptr;
}

bool ModuleNames::isNamed(std::uintptr_t module)
{
    const std::scoped_lock lock(m_mutex);
    return findCurrent(module) != nullptr;
}

bool ModuleNames::replaceCalls(std::span<PythonFrame> frames, std::vector<std::uint32_t>& labels)
{
    bool areNamed = true;
    std::unique_lock lock(m_mutex, std::defer_lock);
    for (PythonFrame& frame : std::views::reverse(frames)) {
        if (frame.role != TorchRole::ModuleCall)
            continue;
        if (!lock)
            lock.lock();
        if (const Known* known = findCurrent(frame.self)) {
            frame.id = known->name.frame;
            labels.push_back(known->name.label);
        } else {
            areNamed = false;
        }
    }
    return areNamed;
}

std::optional<ModuleNames::Known> ModuleNames::lookUp(std::uintptr_t module)
{
    const std::scoped_lock lock(m_mutex);
    const Known* known = findCurrent(module);
    return known ? std::optional(*known) : std::nullopt;
}

void ModuleNames::learn(std::span<const PythonFrame> frames)
{
    if (m_python.isInitialized() == 0)
        return;
    struct Gil {
        const Api& api;
        int state = api.takeGil();
        std::array<void*, 3> error{};

        ~Gil()
        {
            api.restoreError(error[0], error[1], error[2]);
            api.releaseGil(state);
        }
    } gil{m_api};
    m_api.fetchError(gil.error.data(), &gil.error[1], &gil.error[2]);

    forgetDead();
    std::uintptr_t outer = 0;
    for (const PythonFrame& frame : std::views::reverse(frames)) {
        // The first slot of a function without arguments holds anything, so only a module's call is trusted blindly.
        const std::uintptr_t module =
            frame.role == TorchRole::ModuleCall || frame.self == 0 ? frame.self : moduleIn(frame.self);
        if (module == 0)
            continue;
        if (const std::optional<Known> parent = lookUp(outer); parent && !lookUp(module))
            nameChildren(outer, *parent, "", 0); // It may have been added since.
        if (!lookUp(module))
            name(module, {.root = newRootName(module), .model = module}, 0);
        outer = module;
    }
}

/// 0 unless it is a module, or the cell that holds one for a closure.
std::uintptr_t ModuleNames::moduleIn(std::uintptr_t slot) const
{
    // In a type, tp_name follows the header and the size, and tp_base is 29 words further on.
    MemoryReader memory;
    const std::size_t nameAt = m_python.layout.length + 8;
    const bool isCell = memory.read<std::array<char, 5>>(
                            memory.read(memory.read(slot + m_python.layout.type) + nameAt)) == std::to_array("cell");
    const std::uintptr_t candidate = isCell ? memory.read(slot + m_python.layout.length) : slot;
    std::uintptr_t type = memory.read(candidate + m_python.layout.type);
    for (int depth = 0; type != 0 && depth < deepestModule;
         ++depth, type = memory.read(type + nameAt + 29 * sizeof type)) {
        if (memory.read<std::array<char, 7>>(memory.read(type + nameAt)) == std::to_array("Module"))
            return childrenOf(candidate) ? candidate : 0;
    }
    return 0;
}

std::string ModuleNames::classOf(std::uintptr_t module) const
{
    return fieldAt<const char*>(fieldAt<std::uintptr_t>(module + m_python.layout.type) + m_python.layout.length + 8);
}

std::optional<ModuleNames::Children> ModuleNames::childrenOf(std::uintptr_t module) const
{
    const std::unique_ptr<void, void (*)(void*)> attributes(m_api.attributesOf(object(module), nullptr), m_api.release);
    void* modules = attributes ? m_api.item(attributes.get(), "_modules") : nullptr;
    if (!modules)
        return std::nullopt;
    Children children;
    void* key = nullptr;
    void* child = nullptr;
    for (std::ptrdiff_t position = 0; m_api.nextItem(modules, &position, &key, &child) != 0;) {
        if (const char* text = m_api.text(key, nullptr))
            children.emplace_back(text, reinterpret_cast<std::uintptr_t>(child));
    }
    return children;
}

/// Its class, and the lowest number that no living model of that class has. So a loss that is made anew in each step
/// keeps its name, and a teacher and its student do not share one.
std::string ModuleNames::newRootName(std::uintptr_t module)
{
    const std::string className = classOf(module);
    const std::scoped_lock lock(m_mutex);
    constexpr std::size_t mostTried = 32;
    for (std::size_t number = 1;; number = number < mostTried ? number + 1 : mostTried + ++m_highestNumber) {
        std::string root = number == 1 ? className : className + " #" + std::to_string(number);
        std::uintptr_t& holder = m_roots[root];
        const auto known = m_known.find(holder);
        if (known == m_known.end() || !isAlive(holder, known->second) || known->second.root != root) {
            holder = module;
            return root;
        }
    }
}

void ModuleNames::name(std::uintptr_t module, const Known& place, int depth)
{
    // An entry of _modules can be None, which has no weak references.
    Known known = place;
    known.weakReference = m_api.newWeakReference(object(module), nullptr);
    if (!known.weakReference)
        return;
    const std::string className = classOf(module);
    known.name = {
        m_table.frame({.kind = FrameKind::Module, .function = className, .module = place.path, .root = place.root}),
        m_out.string(moduleLabel(place.path, className, place.root))};
    const std::optional<Known> former = lookUp(module);
    std::unique_lock lock(m_mutex);
    void* replaced = std::exchange(m_known[module], known).weakReference;
    lock.unlock();
    m_api.release(replaced);
    nameChildren(module, known, former ? former->root : "", depth);
}

/// A module keeps its first name, unless its model turns out to be a part of a larger one.
void ModuleNames::nameChildren(std::uintptr_t module, const Known& place, const std::string& formerRoot, int depth)
{
    for (const auto& [key, child] : depth < deepestModule ? childrenOf(module).value_or(Children()) : Children()) {
        const std::optional<Known> known = lookUp(child);
        const std::string path = place.path.empty() ? key : place.path + '.' + key;
        if (!known || (known->root != place.root && (known->path.empty() || known->root == formerRoot)))
            name(child, {.path = path, .root = place.root, .model = place.model}, depth + 1);
        else if (known->root == place.root && known->path == path)
            nameChildren(child, *known, "", depth + 1);
    }
}

void ModuleNames::forgetDead()
{
    std::vector<void*> references;
    if (const std::scoped_lock lock(m_mutex); m_known.size() > 2 * m_sizeAfterSweep + 1024) {
        std::erase_if(m_known, [&](const auto& entry) {
            return !isAlive(entry.first, entry.second) && references.emplace_back(entry.second.weakReference);
        });
        m_sizeAfterSweep = m_known.size();
    }
    for (void* reference : references)
        m_api.release(reference);
}

} // namespace wg
