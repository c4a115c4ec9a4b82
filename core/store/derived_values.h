#pragma once

#include <functional>
#include <memory>
#include <string_view>
#include <typeinfo>

namespace wg {

/// What has been computed from one snapshot, so that every reader on any thread shares it. A copy starts empty.
class DerivedValues {
public:
    DerivedValues();
    DerivedValues(const DerivedValues& other);
    DerivedValues& operator=(const DerivedValues& other);
    ~DerivedValues();

    /// The one T with this key, which the first caller computes while others wait. It lives as long as the snapshot.
    template <class T>
    const T& get(const auto& compute, std::string_view key = {}) const
    {
        return *static_cast<const T*>(
            find(typeid(T), key, [&] { return std::shared_ptr<const void>(new T(compute())); }));
    }

private:
    struct Table;

    const void* find(const std::type_info& type, std::string_view key,
                     const std::function<std::shared_ptr<const void>()>& compute) const;

    std::unique_ptr<Table> m_table;
};

} // namespace wg
