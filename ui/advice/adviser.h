#pragma once

#include "ui/document/job.h"

namespace wg {
class CodeLibrary;
struct Advice;
} // namespace wg

namespace wg::ui {

/// Makes a page's job of working out the advice. It keeps the disassembled code from one live update to the next,
/// and the pages share the result for a snapshot.
class Adviser {
public:
    std::function<Advice(const Run&, const Cancelled&)> work(Changes changes, const StepChoice& steps,
                                                             const std::vector<std::string>& ignoredRules = {});

private:
    std::shared_ptr<CodeLibrary> m_library;
};

} // namespace wg::ui
