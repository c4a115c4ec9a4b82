#pragma once

#include <memory>
#include <string>

namespace wg {

/// A user's pattern for kernel names: a name matches if it contains the text, or if the text is a POSIX extended
/// regular expression that matches a part of it. So "gemm", "softmax|gelu" and "add(float*" all do what is meant.
class NamePattern {
public:
    explicit NamePattern(std::string text);

    bool empty() const { return m_text.empty(); }
    bool matches(const std::string& name) const;

private:
    struct Compiled;

    std::string m_text;
    std::shared_ptr<const Compiled> m_compiled; ///< Null if the text is no regular expression.
};

/// Whether a kernel, by its demangled name, exchanges data with other GPUs.
bool isCommunicationKernel(const std::string& name);

/// Whether a kernel, by its demangled name, updates a model's weights.
bool isOptimiserKernel(const std::string& name);

} // namespace wg
