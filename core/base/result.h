#pragma once

#include <optional>
#include <string>
#include <utility>

namespace wg {

/// An expected failure. The message names the cause and, where there is one, what to do next.
struct Error {
    std::string message;
};

/// "`what`: <the text of errno>".
Error systemError(const std::string& what);

/// A value or an Error. Reading the side that is not there is a programming error.
template <class T>
class [[nodiscard]] Result {
public:
    Result(T value) : m_value(std::move(value)) {}
    Result(Error error) : m_error(std::move(error)) {}

    explicit operator bool() const { return m_value.has_value(); }
    T& operator*() & { return m_value.value(); }
    const T& operator*() const& { return m_value.value(); }
    T&& operator*() && { return std::move(m_value).value(); }
    T* operator->() { return &m_value.value(); }
    const T* operator->() const { return &m_value.value(); }
    const Error& error() const { return m_error; }

private:
    std::optional<T> m_value;
    Error m_error;
};

/// Success (the default) or an Error.
class [[nodiscard]] Status {
public:
    Status() = default;
    Status(Error error) : m_error(std::move(error)), m_failed(true) {}

    explicit operator bool() const { return !m_failed; }
    const Error& error() const { return m_error; }

private:
    Error m_error;
    bool m_failed = false;
};

} // namespace wg

/// Returns the error of a failed Status or Result from the calling function.
#define WG_TRY(expression)                                                                                             \
    do {                                                                                                               \
        if (const auto& tried = (expression); !tried)                                                                  \
            return tried.error();                                                                                      \
    } while (false)
