#pragma once

#include "core/base/result.h"

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace wg {

/// A place in a cubin's code. Every function has a section of its own, so an offset alone says nothing.
struct CodeAddress {
    std::uint32_t section = 0;
    std::uint64_t offset = 0;

    auto operator<=>(const CodeAddress&) const = default;
};

/// The sections and symbols of a GPU binary, as views into an image that must outlive it. The image may be untrusted:
/// a section that lies outside it reads as empty. Opening touches no code, so it is quick at any size.
class Cubin {
public:
    struct Section {
        std::string_view name;
        std::string_view bytes;
    };

    struct Function {
        std::string_view symbol;
        CodeAddress start;
        std::uint64_t size = 0;
    };

    static Result<Cubin> open(std::string_view image);

    /// By their ELF index.
    const std::vector<Section>& sections() const { return m_sections; }
    const std::vector<Function>& functions() const { return m_functions; }

    /// Empty if there is no such section.
    std::string_view section(std::string_view name) const;

    /// Null if the cubin does not define it.
    const Function* function(std::string_view symbol) const;

    /// Empty if the symbol points outside its section.
    std::string_view code(const Function& function) const;

    /// The functions that can reach a wanted one by direct calls.
    std::vector<std::string_view> callersOf(bool (*isWanted)(std::string_view symbol)) const;

    /// The address that each relocated field of a section stands for, by the field's offset.
    std::map<std::uint64_t, CodeAddress> relocations(std::string_view sectionName) const;

    /// A cubin that has only the section with this function's code, and the functions in it.
    std::string extract(const Function& function) const;

    bool hasManagedVariables() const { return m_hasManagedVariables; }

    /// 90 for sm_90 and sm_90a.
    std::uint32_t architecture() const { return m_architecture; }

private:
    struct RelocationTable {
        std::string_view target;
        std::string_view bytes;
        bool hasAddends = false;
    };

    Cubin() = default;
    void readSymbols(std::string_view table, std::string_view names, std::string_view wideIndices);

    std::string_view m_image;
    std::vector<Section> m_sections;
    std::vector<Function> m_functions;
    std::vector<CodeAddress> m_symbolAddresses;
    std::vector<std::string_view> m_symbolNames;
    std::vector<RelocationTable> m_relocationTables;
    std::uint32_t m_architecture = 0;
    bool m_hasManagedVariables = false;
};

/// What a recording calls the part of a cubin that holds one function.
std::uint64_t cubinPartId(std::uint64_t cubin, std::string_view symbol);

/// The NUL-terminated text at `offset`; empty if that is outside `table`.
std::string_view stringAt(std::string_view table, std::uint64_t offset);

} // namespace wg
