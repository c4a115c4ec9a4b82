#pragma once

#include "core/base/id.h"
#include "core/format/cubin.h"

// A cubin's DWARF line table, with NVIDIA's extension for inlined calls. libdw is not used for it: it merges the
// functions' sequences, though the extension numbers rows within one, and it can open files that an image names.

namespace wg {

using LocationId = Id<struct LocationTag>;

struct LineFile {
    std::string path;
    std::uint64_t modifiedSeconds = 0; ///< When the compiler read it; 0 if it did not say.
    std::uint64_t bytes = 0;           ///< Likewise.
};

/// A source line, and the chain of inlined calls that led to it.
struct Location {
    std::uint32_t file = 0;           ///< An index into LineTable::files().
    std::uint32_t line = 0;           ///< 0 where the compiler merged the code of several lines.
    std::string_view inlinedFunction; ///< The symbol of the function that holds the line, if that was inlined.
    LocationId caller;                ///< Always a lower id, so a chain ends.
};

/// Holds views into the cubin's image. Damage costs the rest of that compilation unit only.
class LineTable {
public:
    LineTable() = default;
    explicit LineTable(const Cubin& cubin, std::string_view section = ".debug_line");

    /// For the code in one section, its lines in the PTX that the cubin carries. A file's path names the section with
    /// that text, whose lines end in NUL.
    static LineTable ofPtx(const Cubin& cubin, std::uint32_t codeSection);

    bool empty() const { return m_rows.empty(); }
    const std::vector<LineFile>& files() const { return m_files; }
    const Location& operator[](LocationId id) const { return m_locations[id.index()]; }

    /// None where the table says nothing.
    LocationId find(CodeAddress address) const;

    /// The bytes of the image that spell a folder, so that they can be overwritten.
    const std::vector<std::string_view>& folderSpellings() const { return m_folderSpellings; }

private:
    friend class LineProgram;

    struct Row {
        CodeAddress address;
        LocationId location; ///< None at the end of a function.
    };

    std::vector<LineFile> m_files;
    std::vector<Location> m_locations;
    std::vector<Row> m_rows; ///< By address.
    std::vector<std::string_view> m_folderSpellings;
};

} // namespace wg
