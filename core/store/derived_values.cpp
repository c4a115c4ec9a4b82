#include "core/store/derived_values.h"

#include "core/base/lazy.h"

#include <map>
#include <string>
#include <typeindex>

namespace wg {

struct DerivedValues::Table {
    std::mutex mutex;
    std::map<std::pair<std::type_index, std::string>, Lazy<std::shared_ptr<const void>>> values;
};

DerivedValues::DerivedValues() : m_table(std::make_unique<Table>()) {}
DerivedValues::DerivedValues(const DerivedValues& /*other*/) : DerivedValues() {}
DerivedValues::~DerivedValues() = default;

DerivedValues& DerivedValues::operator=(const DerivedValues& other)
{
    if (this != &other)
        m_table = std::make_unique<Table>();
    return *this;
}

const void* DerivedValues::find(const std::type_info& type, std::string_view key,
                                const std::function<std::shared_ptr<const void>()>& compute) const
{
    std::unique_lock lock(m_table->mutex);
    const auto& value = m_table->values[{type, std::string(key)}];
    lock.unlock(); // One value may need another.
    return value.get(compute).get();
}

} // namespace wg
