#include "app/python/native/bindings.h"
#include "core/base/system/install.h"
#include "core/base/text.h"

namespace wg::python {

nb::str toStr(std::string_view text)
{
    const std::string valid = validUtf8(text);
    return nb::str(valid.data(), valid.size());
}

} // namespace wg::python

NB_MODULE(_core, module) // NOLINT: nanobind's macro
{
    module.attr("version") = wg::productVersion();
    wg::python::bindRecordings(module);
    wg::python::bindCapture(module);
}
