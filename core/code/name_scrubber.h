#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace wg {

/// Takes out of texts and cubins what tells where they were made: folders, host names and GPU UUIDs.
class NameScrubber {
public:
    /// What the recording itself says of its machine. Call these before any scrubbing.
    void learnHost(const std::string& host);
    void learnFolder(const std::string& folder);
    void learnUuid(const std::string& uuid);

    /// Free text, with each absolute path cut to its last part.
    std::string text(std::string_view text) const;

    /// As text(), but leaves "/name" alone, which in code is a division.
    std::string sourceCode(std::string_view code) const;

    /// A text that is one path. Inside an installed Python package, the package's part stays.
    std::string path(std::string_view path) const;

    std::vector<std::string> command(const std::vector<std::string>& words) const;

    /// Gives every absolute folder in the image a relative name of the same length, so that no offset moves. A
    /// folder has the same name in every cubin, and two folders never share one.
    std::string cubin(std::string image);

private:
    std::string scrub(std::string_view text, std::size_t fewestParts) const;
    std::string neutralFolder(std::string_view folder);

    std::vector<std::string> m_hosts;
    std::string m_folder;
    std::map<std::string, std::string> m_uuids;
    std::map<std::string, std::string, std::greater<>> m_neutralFolders; ///< A folder before its parent.
    std::size_t m_ownFolders = 0;
};

} // namespace wg
