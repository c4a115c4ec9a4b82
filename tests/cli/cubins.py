"""Cubins with symbols and a call graph, and no code."""

import struct
from pathlib import Path

HEADER, SECTION, SYMBOL = struct.Struct("<16sHHIQQQIHHHHHH"), struct.Struct("<IIQQQQIIQQ"), struct.Struct("<IBBHQQ")
SYMTAB, STRTAB, PROGBITS, GLOBAL_FUNCTION = 2, 3, 1, 0x12
OBJECT, MANAGED = 1, 4


def write_cubin(path, calls, managed=()):
    """`calls` has the callees of each function that the cubin defines."""
    names = list(dict.fromkeys([*calls, *(callee for callees in calls.values() for callee in callees)]))
    text = "\0".join(["", ".nv.callgraph", *names, *managed, ""]).encode()
    symbols = bytes(SYMBOL.size)
    for name in names:
        symbols += SYMBOL.pack(text.index(f"\0{name}\0".encode()) + 1, GLOBAL_FUNCTION, 0, int(name in calls), 0, 0)
    for name in managed:
        symbols += SYMBOL.pack(text.index(f"\0{name}\0".encode()) + 1, OBJECT, MANAGED, 1, 0, 4)
    pairs = [(names.index(caller) + 1, names.index(callee) + 1) for caller in calls for callee in calls[caller]]
    graph = b"".join(struct.pack("<ii", *pair) for pair in [(0, -1), *pairs, (0, -2)])

    body, table = b"", bytes(SECTION.size)
    for name, kind, content in [(0, STRTAB, text), (0, SYMTAB, symbols), (1, PROGBITS, graph)]:
        table += SECTION.pack(name, kind, 0, 0, HEADER.size + len(body), len(content), 1, 0, 1, 0)
        body += content
    header = HEADER.pack(
        b"\x7fELF\2\1\1", 2, 190, 1, 0, 0, HEADER.size + len(body), 90, HEADER.size, 0, 0, SECTION.size, 4, 1
    )
    Path(path).write_bytes(header + body + table)
