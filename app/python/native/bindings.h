#pragma once

#include "core/base/result.h"

#include <nanobind/nanobind.h>

#include <stdexcept>

namespace wg::python {

namespace nb = nanobind;

void bindRecordings(nb::module_& module);
void bindCapture(nb::module_& module);

/// Names in a recording need not be valid UTF-8.
nb::str toStr(std::string_view text);

/// Raises an expected failure: as RuntimeError, or with std::invalid_argument as ValueError.
template <class Exception = std::runtime_error>
void require(const auto& outcome)
{
    if (!outcome)
        throw Exception(outcome.error().message);
}

/// Runs slow work while other Python threads go on.
auto withoutGil(const auto& work)
{
    const nb::gil_scoped_release released;
    return work();
}

} // namespace wg::python
