#include "core/capture/inject/nvtx_hooks.h"

#include "core/base/caught_exceptions.h"
#include "core/base/text.h"
#include "core/capture/inject/nvtx_schemas.h"
#include "core/capture/inject/session.h"

#include <cerrno>
#include <pthread.h>
#include <set>

namespace wg {
namespace {

using Domain = NvtxRanges::Domain;

/// Runs `action` on the session's ranges, if there is a session, and leaves no trace of it for the program.
void withRanges(const auto& action) noexcept
{
    const int programErrno = errno;
    try {
        if (Session* session = Session::existing())
            action(session->ranges());
    } catch (...) {
        noteCaughtException("an NVTX call");
    }
    errno = programErrno;
}

std::string_view textOf(const char* text)
{
    return text ? text : "";
}

std::string textOf(const wchar_t* text)
{
    const std::wstring_view wide = text ? text : L"";
    return utf8Of({wide.begin(), wide.end()});
}

std::string textOf(const nvtxEventAttributes_t* event)
{
    if (!event)
        return {};
    if (event->messageType == NVTX_MESSAGE_TYPE_ASCII)
        return std::string(textOf(event->message.ascii));
    if (event->messageType == NVTX_MESSAGE_TYPE_UNICODE)
        return textOf(event->message.unicode);
    if (event->messageType == NVTX_MESSAGE_TYPE_REGISTERED && event->message.registered)
        return *reinterpret_cast<const std::string*>(event->message.registered);
    return {};
}

const std::string* keepCopy(std::string text)
{
    static auto& mutex = *new std::mutex;
    static auto& texts = *new std::set<std::string>;
    // A child must not inherit the lock from a thread that it does not have.
    constexpr auto unlock = [] { mutex.unlock(); };
    [[maybe_unused]] static const int registered = pthread_atfork([] { mutex.lock(); }, unlock, unlock);
    constexpr std::size_t mostBytes = std::size_t{32} << 20;
    constexpr std::size_t bytesPerEntry = 96;
    static std::size_t bytes = 0;
    const std::scoped_lock lock(mutex);
    if (const auto known = texts.find(text); known != texts.end())
        return &*known;
    bytes += text.size() + bytesPerEntry;
    if (bytes > mostBytes) {
        withRanges([](NvtxRanges& ranges) { ranges.reportLimit("registered more than 32 MB of names"); });
        text = "(name not kept)";
    }
    return &*texts.insert(std::move(text)).first;
}

/// The handle of a domain or a registered string: the address of a copy that lives as long as the process.
template <class Text>
const std::string* keep(Text text) noexcept
{
    try {
        return keepCopy(std::string(textOf(text)));
    } catch (...) {
        noteCaughtException("an NVTX call");
        return nullptr;
    }
}

template <class Text>
const std::string* registerString(Domain /*domain*/, Text text)
{
    return keep(text);
}

NvtxSchemas& schemas()
{
    static auto& all = *new NvtxSchemas; // Programs call NVTX during their exit too.
    return all;
}

/// An event as the program describes it: by a text, by its attributes, or by payloads alone.
template <class Text>
NvtxRanges::Label labelOf(Domain /*domain*/, Text text)
{
    return {std::string(textOf(text))};
}

NvtxRanges::Label labelOf(Domain domain, const nvtxEventAttributes_t* event)
{
    NvtxRanges::Label label{textOf(event)};
    if (event && event->payloadType != NVTX_PAYLOAD_UNKNOWN)
        label.payload = schemas().read(domain, *event, label.name);
    return label;
}

NvtxRanges::Label labelOf(Domain domain, const nvtxPayloadData_t* payloads, std::size_t count)
{
    NvtxRanges::Label label;
    label.payload = schemas().read(domain, {payloads, payloads ? count : 0}, label.name);
    return label;
}

NvtxRanges::Label labelOf(Domain /*domain*/)
{
    return {};
}

// Push and pop return what they return when no tool is attached, so that the program cannot behave differently.
template <class... Text>
int pushIn(Domain domain, Text... text)
{
    withRanges([&](NvtxRanges& ranges) { ranges.push(domain, labelOf(domain, text...)); });
    return NVTX_NO_PUSH_POP_TRACKING;
}

template <class... Payloads>
int popIn(Domain domain, Payloads... payloads)
{
    withRanges([&](NvtxRanges& ranges) { ranges.pop(domain, labelOf(domain, payloads...).payload); });
    return NVTX_NO_PUSH_POP_TRACKING;
}

template <class... Text>
nvtxRangeId_t startIn(Domain domain, Text... text)
{
    nvtxRangeId_t id = 0;
    withRanges([&](NvtxRanges& ranges) { id = ranges.start(domain, labelOf(domain, text...)); });
    return id;
}

template <class... Payloads>
void endIn(Domain domain, nvtxRangeId_t id, Payloads... payloads)
{
    withRanges([&](NvtxRanges& ranges) { ranges.end(id, labelOf(domain, payloads...).payload); });
}

template <class... Text>
void markIn(Domain domain, Text... text)
{
    withRanges([&](NvtxRanges& ranges) { ranges.mark(domain, labelOf(domain, text...)); });
}

template <class Schema>
std::uint64_t registerSchema(Domain domain, const Schema* schema) noexcept
{
    try {
        return schema ? schemas().add(domain, *schema) : 0;
    } catch (...) {
        noteCaughtException("an NVTX call");
        return 0;
    }
}

template <class Text>
void nameThread(std::uint32_t thread, Text text)
{
    withRanges([&](NvtxRanges& ranges) { ranges.nameThread(thread, textOf(text)); });
}

template <auto InDomain, class... Arguments>
auto inDefaultDomain(Arguments... arguments)
{
    return InDomain(nullptr, arguments...);
}

/// One of NVTX's tables of function slots.
class Slots {
public:
    Slots(const NvtxExportTableCallbacks& callbacks, NvtxCallbackModule module)
    {
        if (callbacks.GetModuleFunctionTable(module, &m_table, &m_size) == 0)
            m_size = 0;
    }

    template <class Return, class... Arguments>
    void set(unsigned id, Return (*function)(Arguments...))
    {
        if (id < m_size && m_table[id])
            *m_table[id] = reinterpret_cast<NvtxFunctionPointer>(reinterpret_cast<void (*)()>(function));
    }

    template <class Text>
    void setDefaultDomain(unsigned mark, unsigned start, unsigned push)
    {
        set(mark, &inDefaultDomain<markIn<Text>, Text>);
        set(start, &inDefaultDomain<startIn<Text>, Text>);
        set(push, &inDefaultDomain<pushIn<Text>, Text>);
    }

private:
    NvtxFunctionTable m_table = nullptr;
    unsigned m_size = 0;
};

} // namespace

bool installNvtxHooks(NvtxExportTableFunction exportTable)
{
    using Event = const nvtxEventAttributes_t*;
    const auto* callbacks = static_cast<const NvtxExportTableCallbacks*>(exportTable(NVTX_ETID_CALLBACKS));
    if (!callbacks)
        return false;

    Slots core(*callbacks, NVTX_CB_MODULE_CORE);
    core.setDefaultDomain<Event>(NVTX_CBID_CORE_MarkEx, NVTX_CBID_CORE_RangeStartEx, NVTX_CBID_CORE_RangePushEx);
    core.setDefaultDomain<const char*>(NVTX_CBID_CORE_MarkA, NVTX_CBID_CORE_RangeStartA, NVTX_CBID_CORE_RangePushA);
    core.setDefaultDomain<const wchar_t*>(NVTX_CBID_CORE_MarkW, NVTX_CBID_CORE_RangeStartW, NVTX_CBID_CORE_RangePushW);
    core.set(NVTX_CBID_CORE_RangeEnd, &inDefaultDomain<endIn<>, nvtxRangeId_t>);
    core.set(NVTX_CBID_CORE_RangePop, &inDefaultDomain<popIn<>>);
    core.set(NVTX_CBID_CORE_NameOsThreadA, &nameThread<const char*>);
    core.set(NVTX_CBID_CORE_NameOsThreadW, &nameThread<const wchar_t*>);

    Slots domains(*callbacks, NVTX_CB_MODULE_CORE2);
    domains.set(NVTX_CBID_CORE2_DomainMarkEx, &markIn<Event>);
    domains.set(NVTX_CBID_CORE2_DomainRangeStartEx, &startIn<Event>);
    domains.set(NVTX_CBID_CORE2_DomainRangeEnd, &endIn<>);
    domains.set(NVTX_CBID_CORE2_DomainRangePushEx, &pushIn<Event>);
    domains.set(NVTX_CBID_CORE2_DomainRangePop, &popIn<>);
    domains.set(NVTX_CBID_CORE2_DomainRegisterStringA, &registerString<const char*>);
    domains.set(NVTX_CBID_CORE2_DomainRegisterStringW, &registerString<const wchar_t*>);
    domains.set(NVTX_CBID_CORE2_DomainCreateA, &keep<const char*>);
    domains.set(NVTX_CBID_CORE2_DomainCreateW, &keep<const wchar_t*>);
    return true;
}

bool installNvtxPayloadHooks(const void* moduleInfo)
{
    // The layout of nvtxExtModuleInfo_t, which NVTX declares only along with its implementation.
    struct Segment {
        std::size_t id;
        std::size_t slotCount;
        std::intptr_t* slots;
    };
    struct Module {
        std::uint16_t nvtxVersion, size, id, compatibility;
        std::size_t segmentCount;
        Segment* segments;
    };
    constexpr std::uint16_t oldestCompatible = 0x0103; // That of NCCL from 2.16 on.
    const Module& module = *static_cast<const Module*>(moduleInfo);
    if (module.id != NVTX_EXT_PAYLOAD_MODULEID || module.compatibility < oldestCompatible ||
        module.compatibility > NVTX_EXT_PAYLOAD_COMPATID || module.segmentCount == 0)
        return false;
    const auto set = [&](std::size_t slot, auto* function) {
        if (slot < module.segments->slotCount)
            module.segments->slots[slot] = reinterpret_cast<std::intptr_t>(function);
    };
    using List = const nvtxPayloadData_t*;
    set(NVTX3EXT_CBID_nvtxPayloadSchemaRegister, &registerSchema<nvtxPayloadSchemaAttr_t>);
    set(NVTX3EXT_CBID_nvtxPayloadEnumRegister, &registerSchema<nvtxPayloadEnumAttr_t>);
    set(NVTX3EXT_CBID_nvtxMarkPayload, &markIn<List, std::size_t>);
    set(NVTX3EXT_CBID_nvtxRangePushPayload, &pushIn<List, std::size_t>);
    set(NVTX3EXT_CBID_nvtxRangePopPayload, &popIn<List, std::size_t>);
    set(NVTX3EXT_CBID_nvtxRangeStartPayload, &startIn<List, std::size_t>);
    set(NVTX3EXT_CBID_nvtxRangeEndPayload, &endIn<List, std::size_t>);
    return true;
}

} // namespace wg
