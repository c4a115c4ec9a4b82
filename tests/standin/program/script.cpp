#include "tests/standin/program/script.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <sstream>

namespace standin {
namespace {

bool opensBlock(const Step& step)
{
    for (const char* verb : {"repeat", "range", "thread", "fork", "spawn", "exec", "graph"}) {
        if (step.verb() == verb)
            return true;
    }
    return false;
}

std::vector<Step> parseBlock(std::istream& script)
{
    std::vector<Step> steps;
    for (Step step; std::getline(script, step.text, ';'); step = {}) {
        std::istringstream words(step.text);
        for (std::string word; words >> word;)
            step.words.push_back(word);
        if (step.words.empty())
            continue;
        if (step.verb() == "end")
            break;
        if (opensBlock(step))
            step.body = parseBlock(script);
        steps.push_back(step);
    }
    return steps;
}

} // namespace

std::string Step::option(const std::string& key) const
{
    for (const std::string& word : words) {
        if (word.starts_with(key + '='))
            return word.substr(key.size() + 1);
    }
    return {};
}

std::uint64_t Step::number(const std::string& key, std::uint64_t fallback) const
{
    const std::string value = option(key);
    return value.empty() ? fallback : std::strtoull(value.c_str(), nullptr, 10);
}

bool Step::has(const std::string& word) const
{
    return std::find(words.begin() + 1, words.end(), word) != words.end();
}

std::vector<Step> parse(std::span<char* const> arguments)
{
    std::stringstream script;
    for (const char* argument : arguments)
        script << argument << ';';
    return parseBlock(script);
}

std::string toText(const std::vector<Step>& steps)
{
    std::string text;
    for (const Step& step : steps)
        text += step.text + ';' + (opensBlock(step) ? toText(step.body) + "end;" : "");
    return text;
}

void fail(const std::string& what)
{
    std::fprintf(stderr, "standin-program: %s\n", what.c_str());
    std::exit(70);
}

} // namespace standin
