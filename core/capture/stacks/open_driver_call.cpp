#include "core/capture/stacks/open_driver_call.h"

#include "core/base/system/file.h"
#include "core/capture/stacks/code_place.h"
#include "core/capture/stacks/memory_reader.h"

#include <unwind.h>
#include <utility>

namespace wg {
namespace {

struct CallerSearch {
    bool hasMetDriver = false;
    std::uintptr_t callerSp = 0;
};

_Unwind_Reason_Code findDriversCaller(_Unwind_Context* frame, void* data)
{
    CallerSearch& search = *static_cast<CallerSearch*>(data);
    const std::optional<CodePlace> place = findCodePlace(_Unwind_GetIP(frame) - 1);
    const bool isDriver = place && fileName(place->module).starts_with("libcuda.so");
    if (!std::exchange(search.hasMetDriver, isDriver) || isDriver)
        return _URC_NO_REASON;
    search.callerSp = _Unwind_GetCFA(frame);
    return _URC_END_OF_STACK;
}

} // namespace

OpenDriverCall::OpenDriverCall()
{
    CallerSearch search;
    _Unwind_Backtrace(findDriversCaller, &search);
    if (search.callerSp == 0)
        return;
    m_address = search.callerSp - 2 * sizeof(std::uintptr_t);
    m_words = fieldAt<Words>(m_address);
}

bool OpenDriverCall::hasReturned() const
{
    return m_address == 0 || MemoryReader().read<Words>(m_address) != m_words;
}

} // namespace wg
