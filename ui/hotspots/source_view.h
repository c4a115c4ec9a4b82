#pragma once

#include "ui/hotspots/code_view.h"

namespace wg::ui {

/// One source file of a listing. Of a file that is not embedded, it shows the numbers of the lines that have code.
class SourceView : public CodeView {
public:
    SourceView() : CodeView("source", "Line") {}

    /// `file` is an index into the listing's files.
    void setFile(const RunPtr& run, const ListingPtr& listing, std::uint32_t file);
    void clear();
    std::uint32_t file() const { return m_file; }

    /// -1 for a line of another file.
    int rowOf(LineId line) const;
    /// None for a row that has no code in this kernel.
    LineId lineAt(int index) const;
    std::uint32_t numberAt(int index) const;

    int rowCount() const override;
    Row row(int index) const override;

protected:
    const Cost* costOf(int index) const override;
    QString toolTipOf(int index) const override;
    std::string_view plainText(int index) const override;

private:
    void scan(const ListedFile& file);

    std::uint32_t m_file = 0;
    std::map<std::uint32_t, LineId> m_lines;  ///< By number.
    std::vector<std::uint32_t> m_pastTheText; ///< The numbers of the rows that follow the file's own.
    std::shared_ptr<const SourceFileRecord> m_scanned;
    std::vector<OpenBlock> m_openBlocks; ///< At the start of each line of `m_scanned`.
    int m_widestLine = 0;
};

} // namespace wg::ui
