#include "core/code/name_scrubber.h"

#include "core/base/system/file.h"
#include "core/base/text.h"
#include "core/code/line_table.h"
#include "core/code/source_paths.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <fmt/format.h>

namespace wg {
namespace {

constexpr std::string_view neutralHost = "host";

/// The sections that hold text. Any other could hold the same bytes by chance, and must not be touched.
constexpr auto textSections = std::to_array<std::string_view>(
    {".debug_str", ".debug_info", ".nv_debug_ptx_txt", ".note.nv.tkinfo", ".nv.global.init", ".comment"});

/// Parts of the names of options that take another machine's name, as in torchrun's --master-addr.
constexpr auto hostOptions = std::to_array<std::string_view>({"host", "addr", "endpoint", "nodelist", "server"});

bool isAlphanumeric(char c)
{
    return std::isalnum(static_cast<unsigned char>(c)) != 0;
}

bool isPathCharacter(char c)
{
    return isAlphanumeric(c) || static_cast<unsigned char>(c) >= 0x80 || contains("/._-+@%~", {&c, 1});
}

/// Whether a slash after `before` begins a path: not so in "a/b" or "f(x)/n", but so in "-I/usr".
bool mayBeginPath(std::string_view before)
{
    if (before.empty() || before.ends_with("-I") || before.ends_with("-L"))
        return true;
    const char last = before.back();
    return last == '~' || last == '@' || static_cast<unsigned char>(last) >= 0x80 ||
           !(isPathCharacter(last) || last == ')' || last == ']' || last == '*');
}

std::vector<std::string_view> absolutePaths(std::string_view text, std::size_t fewestParts)
{
    std::vector<std::string_view> paths;
    for (std::size_t at = text.find('/'); at != std::string_view::npos; at = text.find('/', at + 1)) {
        if (!mayBeginPath(text.substr(0, at)) || at + 1 == text.size() || text[at + 1] == '/')
            continue;
        const std::string_view rest = text.substr(at);
        std::string_view path = rest.substr(0, std::ranges::find_if_not(rest, isPathCharacter) - rest.begin());
        at += path.size() - 1;
        path = path.substr(0, path.find_last_not_of('/') + 1);
        if (!path.empty() && static_cast<std::size_t>(std::ranges::count(path, '/')) >= fewestParts)
            paths.push_back(path);
    }
    return paths;
}

/// The places where `word` stands with no letter or digit beside it.
std::vector<std::string_view> wholeWords(std::string_view text, std::string_view word)
{
    std::vector<std::string_view> found;
    for (std::size_t at = text.find(word); !word.empty() && at != std::string_view::npos;
         at = text.find(word, at + word.size())) {
        const std::size_t end = at + word.size();
        if ((at == 0 || !isAlphanumeric(text[at - 1])) && (end == text.size() || !isAlphanumeric(text[end])))
            found.push_back(text.substr(at, word.size()));
    }
    return found;
}

/// What follows "://", up to the next space or quote.
std::vector<std::string_view> urlBodies(std::string_view text)
{
    std::vector<std::string_view> found;
    for (std::size_t at = text.find("://"); at != std::string_view::npos; at = text.find("://", at)) {
        at += 3;
        found.push_back(text.substr(at, text.find_first_of(" \t\n\"',)", at) - at));
        at += found.back().size();
    }
    return found;
}

/// `parts` are views into `text`, in order and apart.
std::string replaced(std::string_view text, const std::vector<std::string_view>& parts, const auto& replacement)
{
    std::string result;
    std::size_t copied = 0;
    for (const std::string_view part : parts) {
        const auto at = static_cast<std::size_t>(part.data() - text.data());
        result += text.substr(copied, at - copied);
        result += replacement(part);
        copied = at + part.size();
    }
    return result.append(text.substr(copied));
}

bool takesHost(std::string_view option)
{
    return option.starts_with('-') &&
           std::ranges::any_of(hostOptions, [&](std::string_view part) { return contains(option, part); });
}

} // namespace

void NameScrubber::learnHost(const std::string& host)
{
    m_hosts.insert(m_hosts.end(), {host, host.substr(0, host.find('.'))});
}

void NameScrubber::learnFolder(const std::string& folder)
{
    m_folder = folder.size() > 1 ? folder : "";
}

void NameScrubber::learnUuid(const std::string& uuid)
{
    if (!uuid.empty())
        m_uuids.try_emplace(uuid, fmt::format("GPU-00000000-0000-0000-0000-{:012x}", m_uuids.size() + 1));
}

std::string NameScrubber::scrub(std::string_view text, std::size_t fewestParts) const
{
    std::string result(text);
    // A space would end a path, so the one folder that is known to the letter loses its spaces first.
    if (contains(m_folder, " "))
        result = replaced(result, wholeWords(result, m_folder), [](std::string_view) { return "/folder/."; });
    result = replaced(result, absolutePaths(result, fewestParts), fileName);
    for (const std::string& host : m_hosts)
        result = replaced(result, wholeWords(result, host), [](std::string_view) { return neutralHost; });
    for (const auto& uuid : m_uuids)
        result = replaced(result, wholeWords(result, uuid.first), [&](std::string_view) { return uuid.second; });
    return result;
}

std::string NameScrubber::text(std::string_view text) const
{
    return scrub(replaced(text, urlBodies(text), [](std::string_view) { return neutralHost; }), 1);
}

std::string NameScrubber::sourceCode(std::string_view code) const
{
    return scrub(code, 2);
}

std::string NameScrubber::path(std::string_view path) const
{
    for (const std::string_view packages : {"site-packages/", "dist-packages/"}) {
        if (const std::size_t at = path.rfind(packages); at != std::string_view::npos)
            return text(path.substr(at));
    }
    return text(fileName(path.substr(0, path.find_last_not_of('/') + 1)));
}

std::vector<std::string> NameScrubber::command(const std::vector<std::string>& words) const
{
    std::vector<std::string> result;
    bool hostFollows = false;
    for (const std::string_view word : words) {
        const std::size_t equals = word.find('=');
        const std::size_t valueAt = equals < word.find_first_of("/ ") ? equals + 1 : 0;
        const std::string_view option = word.substr(0, valueAt);
        const std::string_view value = word.substr(valueAt);
        const bool isPath =
            !contains(value, "://") && value.find('/') < value.find_first_of(" ('\"") && !value.starts_with('-');
        if (takesHost(option) || (hostFollows && !word.starts_with('-')))
            result.push_back(text(option) + std::string(neutralHost));
        else
            result.push_back(text(option) + (isPath ? path(value) : text(value)));
        hostFollows = option.empty() && takesHost(word);
    }
    return result;
}

std::string NameScrubber::neutralFolder(std::string_view folder)
{
    const auto [known, isNew] = m_neutralFolders.try_emplace(std::string(folder));
    std::string& name = known->second;
    if (!isNew)
        return name;
    const std::string number = std::to_string(m_neutralFolders.size());
    if (isLibrarySource(std::string(folder) + '/'))
        name = std::string(neutralLibraryFolder) + number;
    else
        name = m_ownFolders++ == 0 ? "." : number;
    while (name.size() < folder.size())
        name += "/.";
    name.resize(folder.size());
    return name;
}

std::string NameScrubber::cubin(std::string image)
{
    const auto opened = Cubin::open(image);
    if (!opened)
        return {};
    const auto overwrite = [&](std::string_view part, const std::string& with) {
        std::ranges::copy(with, image.begin() + (part.data() - image.data()));
    };
    // Code for Blackwell has a second copy of each debug section, whose name begins with ".nv.merc".
    for (const char* section : {".debug_line", ".nv.merc.debug_line"}) {
        const LineTable lines(*opened, section);
        for (const std::string_view folder : lines.folderSpellings()) {
            if (folder.starts_with('/'))
                overwrite(folder, neutralFolder(folder));
        }
    }
    for (const Cubin::Section& section : opened->sections()) {
        if (std::ranges::none_of(textSections, [&](std::string_view name) { return contains(section.name, name); }))
            continue;
        // A space would end a path, so the known folders that have one go first.
        for (const auto& [known, neutral] : m_neutralFolders) {
            if (contains(known, " ")) {
                for (const std::string_view folder : wholeWords(section.bytes, known))
                    overwrite(folder, neutral);
            }
        }
        for (const std::string_view path : absolutePaths(section.bytes, 2)) {
            const std::string_view folder = m_neutralFolders.contains(path) ? path : path.substr(0, path.rfind('/'));
            overwrite(folder, neutralFolder(folder));
        }
        for (const std::string& host : m_hosts) {
            for (const std::string_view word : wholeWords(section.bytes, host))
                overwrite(word, std::string(word.size(), 'x'));
        }
    }
    return image;
}

} // namespace wg
