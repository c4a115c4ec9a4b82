import re
from collections.abc import Iterable

Pattern = str | re.Pattern[str]


def matching(pattern: Pattern, names: Iterable[str]) -> set[str]:
    """The names that contain the pattern. If none does, those in which it is found as a regular expression."""
    distinct = set(names)
    if isinstance(pattern, str):
        if found := {name for name in distinct if pattern in name}:
            return found
        try:
            pattern = re.compile(pattern)
        except re.error:
            return set()
    return {name for name in distinct if pattern.search(name)}


def no_match(pattern: Pattern, names: Iterable[str]) -> RuntimeError:
    seen = sorted({name[:80] for name in names})
    ran = f"these ran: {'; '.join(seen[:5])}{'; ...' if len(seen) > 5 else ''}" if seen else "no kernel ran"
    return RuntimeError(f"no kernel matches {getattr(pattern, 'pattern', pattern)!r}: {ran}")
