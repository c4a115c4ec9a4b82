#pragma once

#include "ui/document/job.h"

namespace wg {
class CodeLibrary;
struct Advice;
} // namespace wg

namespace wg::ui {

/// Makes a page's job of working out the advice. It keeps the disassembled code from one live update to the next.
class Adviser {
public:
    std::function<Advice(const Run&, const Cancelled&)> work(Changes changes);

private:
    std::shared_ptr<CodeLibrary> m_library;
};

} // namespace wg::ui
