"""A folder is compiled as one file, where two file-local functions of one name silently become overloads."""

import re
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
ANONYMOUS_NAMESPACE = re.compile(r"^namespace \{\n(?!namespace )(.*?)^\} // namespace$", re.DOTALL | re.MULTILINE)
FUNCTION = re.compile(r"^(?![ /#}]|template|static_assert)[^=(\n]*?(?<![:\w])(\w+)\(", re.MULTILINE)


def test_no_two_files_of_a_folder_have_a_local_function_of_one_name():
    files = defaultdict(set)
    for file in (file for top in ("app", "core", "ui") for file in (ROOT / top).rglob("*.cpp")):
        if file.parent.name not in ("base", "format", "inject", "native"):  # These are compiled file by file.
            for name in FUNCTION.findall("".join(ANONYMOUS_NAMESPACE.findall(file.read_text()))):
                files[file.parent.relative_to(ROOT), name].add(file.name)
    assert len(files) > 500
    assert {key: names for key, names in files.items() if len(names) > 1} == {}
