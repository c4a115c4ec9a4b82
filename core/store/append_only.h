#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <memory>
#include <vector>

namespace wg {

/// A list that only grows, whose copies are cheap snapshots: they share its pages, and never see later elements. One
/// thread may append to the original while others read copies. Never append to a copy.
template <class T>
class AppendOnly {
public:
    class Iterator {
    public:
        using value_type = T;
        using difference_type = std::ptrdiff_t;

        Iterator() = default;
        Iterator(const AppendOnly& list, std::size_t index) : m_list(&list), m_index(index) {}
        const T& operator*() const { return (*m_list)[m_index]; }
        const T* operator->() const { return &**this; }
        Iterator& operator++() { return *this = {*m_list, m_index + 1}; }
        Iterator operator++(int) { return {*m_list, m_index++}; }
        bool operator==(const Iterator&) const = default;

    private:
        const AppendOnly* m_list = nullptr;
        std::size_t m_index = 0;
    };

    std::size_t size() const { return m_size; }
    bool empty() const { return m_size == 0; }
    const T& operator[](std::size_t index) const { return (*m_pages[index / pageSize])[index % pageSize]; }
    const T& back() const { return (*this)[m_size - 1]; }
    Iterator begin() const { return {*this, 0}; }
    Iterator end() const { return {*this, m_size}; }

    /// The first index whose element fails `isBefore`, in a list where all that pass come first.
    std::size_t partitionPoint(const auto& isBefore) const
    {
        std::size_t low = 0;
        for (std::size_t high = m_size; low < high;) {
            const std::size_t middle = low + (high - low) / 2;
            if (isBefore((*this)[middle]))
                low = middle + 1;
            else
                high = middle;
        }
        return low;
    }

    /// Returns the new element's index.
    std::size_t append(T value)
    {
        if (m_size % pageSize == 0)
            m_pages.push_back(std::make_shared<Page>());
        (*m_pages.back())[m_size % pageSize] = std::move(value);
        return m_size++;
    }

private:
    static constexpr std::size_t pageSize = 256;
    using Page = std::array<T, pageSize>;

    std::vector<std::shared_ptr<Page>> m_pages;
    std::size_t m_size = 0;
};

} // namespace wg
