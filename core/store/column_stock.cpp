#include "core/store/column_stock.h"

#include "core/store/block.h"

namespace wg {
namespace {

constexpr std::size_t mostBlocks = 96;

template <class Value>
class Cache {
public:
    /// It is never destroyed, since a loader may outlive the program's statics.
    static Cache& get()
    {
        static Cache& cache = *new Cache;
        return cache;
    }

    void add(std::size_t blocks, std::size_t columnsInBlock)
    {
        for (std::size_t i = 0; i < blocks * columnsInBlock && size() < mostBlocks * columnsInBlock; ++i) {
            std::vector<Value> column(Block::nominalSize);
            const std::scoped_lock lock(m_mutex);
            m_columns.push_back(std::move(column));
        }
    }

    /// Empty if there is none.
    std::vector<Value> take()
    {
        const std::scoped_lock lock(m_mutex);
        if (m_columns.empty())
            return {};
        std::vector<Value> column = std::move(m_columns.back());
        m_columns.pop_back();
        return column;
    }

    void clear()
    {
        const std::scoped_lock lock(m_mutex);
        m_columns.clear();
    }

private:
    std::size_t size()
    {
        const std::scoped_lock lock(m_mutex);
        return m_columns.size();
    }

    std::mutex m_mutex;
    std::vector<std::vector<Value>> m_columns;
};

} // namespace

void stockColumnsFor(std::size_t events)
{
    const std::size_t blocks = (events + Block::nominalSize / 2) / Block::nominalSize;
    Cache<TimeNs>::get().add(blocks, 1);
    Cache<TypeId>::get().add(blocks, 1);
    Cache<std::uint32_t>::get().add(blocks, 2);
}

void clearColumnStock()
{
    Cache<TimeNs>::get().clear();
    Cache<TypeId>::get().clear();
    Cache<std::uint32_t>::get().clear();
}

template <class Value>
std::vector<Value> blankColumn(std::size_t size)
{
    std::vector<Value> column = size == Block::nominalSize ? Cache<Value>::get().take() : std::vector<Value>();
    column.resize(size);
    return column;
}

template std::vector<TimeNs> blankColumn(std::size_t);
template std::vector<TypeId> blankColumn(std::size_t);
template std::vector<std::uint32_t> blankColumn(std::size_t);

} // namespace wg
