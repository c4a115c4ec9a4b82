"""The manual's links work, and it lists every notice code and advice rule that the source has."""

import re
import subprocess
from collections import Counter
from pathlib import Path
from urllib.parse import unquote

import pytest

ROOT = Path(__file__).resolve().parents[2]
CODE = r'"([a-z][a-z0-9]*(?:-[a-z0-9]+)*)"'
HYPHENATED = r'"([a-z][a-z0-9]*(?:-[a-z0-9]+)+)"'

# The ways in which the source makes a notice.
NOTICE_PATTERNS = [
    rf"\b(?:notice|report)\(\s*{CODE}\s*,",
    rf"\b(?:NoticeRecord|Hazard)(?: \w+)?\s*\{{\s*{CODE}\s*,",
    rf"\b\w*(?:[nN]otices|notes)(?:\.|->)(?:push|emplace)_back\(\s*\{{?\s*{CODE}\s*,",
    rf"\b(?:return|notice =)\s*\{{\s*{HYPHENATED}\s*,",
    rf"\bwarn\(&SideFacts::\w+,\s*{CODE}",
    rf"\bleaveOut\({CODE}",
    rf"\w+Code\s*=\s*{HYPHENATED}",
]


def files(*patterns):
    """Those that git tracks or would add."""
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *patterns]
    names = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout.split("\0")
    return [ROOT / name for name in names if (ROOT / name).is_file()]


def without_code_blocks(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def links(page):
    """The file and anchor of each relative link or image."""
    text = re.sub(r"`[^`\n]*`", "", without_code_blocks(page))
    for link in re.findall(r"\]\(([^)\s]+)[^)]*\)", text):
        if not re.match(r"[a-z]+:", link):
            path, _, anchor = unquote(link).partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    """As GitHub makes them from headings."""
    seen = Counter()
    for heading in re.findall(r"^#+ +(.*?) *$", without_code_blocks(page), re.MULTILINE):
        text = re.sub(r"\[(.*?)\]\(.*?\)", r"\1", heading)
        anchor = re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-")
        yield f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor
        seen[anchor] += 1


def in_source(patterns):
    texts = [path.read_text() for path in files("core", "ui", "app") if path.suffix in (".cpp", ".h")]
    return {name for text in texts for pattern in patterns for name in re.findall(pattern, text)}


def listed(*pages):
    """The names before the colon in list items such as "- `one`, `two`: meaning"."""
    text = "".join((ROOT / "docs" / page).read_text() for page in pages)
    heads = re.findall(r"^- ((?:`[a-z0-9-]+`(?:, )?)+):", text, re.MULTILINE)
    return set(re.findall(r"`(.*?)`", " ".join(heads)))


def test_links_lead_somewhere():
    broken = [
        f"{page.relative_to(ROOT)}: {target.name}#{anchor}".rstrip("#")
        for page in files("*.md")
        for target, anchor in links(page)
        if not target.exists() or (anchor and target.suffix == ".md" and anchor not in anchors(target))
    ]
    assert not broken, "\n".join(broken)


def test_every_image_is_shown():
    shown = {target for page in files("*.md") for target, _ in links(page)}
    assert set(files("docs/images/*.png")) - shown == set()


def test_every_notice_code_is_listed():
    assert in_source(NOTICE_PATTERNS) - listed("notices.md") == set()


def test_every_listed_notice_code_is_in_the_source():
    """This also fails if the source makes a notice in a way that NOTICE_PATTERNS lacks."""
    assert listed("notices.md") - in_source(NOTICE_PATTERNS) == set()


def test_every_rule_is_listed():
    rules = in_source([rf"\bRule rules::\w+\s*\{{\s*\.id = {CODE}"])
    assert len(rules) == (ROOT / "core/advice/rules.h").read_text().count("extern const Rule ")
    assert rules - listed("advice.md", "memory.md") == set()
