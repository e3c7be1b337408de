"""Writes a small `.pst` of the ANSI kind ([MS-PST]), with as much in it as `readpst` looks at."""

import struct
from itertools import accumulate, count

_STORE, _TOP = 0x21, 0x2142
_NAME, _COUNT, _CLASS, _FLAGS = 0x3001, 0x3602, 0x001A, 0x0E07


def message(subject, *, read=False):
    headers = f"From: mara@example.org\r\nSubject: {subject}\r\n\r\n"
    body = "Grüße.\r\nFrom here on, more."
    return {_CLASS: "IPM.Note", 0x0037: subject, 0x007D: headers, _FLAGS: int(read), 0x1000: body}


def contact(name):
    return {_CLASS: "IPM.Contact", _NAME: name, 0x3A06: name}


def pst(folders):
    """`folders` maps each path of names, after its parent's, to the items in it."""
    ids, numbers = {(): _TOP}, count(0x8000, 0x20)
    nodes = [(_STORE, 0, {_NAME: "Ada's mail", 0x35DF: 0}), (_TOP, 0, {_NAME: "Top", _COUNT: 0})]
    for path, items in folders.items():
        ids[path] = next(numbers) + 2
        nodes.append((ids[path], ids[path[:-1]], {_NAME: path[-1], _COUNT: len(items)}))
        nodes += [(next(numbers) + 4, ids[path], item) for item in items]
    data, blocks, descriptors = b"", [], []
    for block, (node, parent, properties) in zip(count(4, 4), nodes):
        heap = _heap(properties)
        blocks.append(struct.pack("<IIHH", block, 2048 + len(data), len(heap), 2))
        descriptors.append(struct.pack("<IIII", node, block, 0, parent))
        data += heap
    header = bytearray(1024)
    struct.pack_into("<4s4x2sH", header, 0, b"!BDN", b"SM", 14)
    struct.pack_into("<I12xIIII", header, 168, 2048 + len(data), 1, 1024, 2, 1536)
    return bytes(header) + _page(descriptors, 1) + _page(blocks, 2) + data


def _page(entries, id):
    size = len(entries[0])
    assert len(entries) <= 496 // size
    trailer = struct.pack("<BBBB4xI4x", len(entries), 496 // size, size, 0, id)
    return b"".join(entries).ljust(496, b"\0") + trailer


def _heap(properties):
    """A property context: a header, the table of properties, and then their texts."""
    table, texts = b"", []
    for tag, value in sorted(properties.items()):
        if isinstance(value, int):
            table += struct.pack("<HHI", tag, 0x03, value)
        else:
            texts.append(value.encode("utf-16-le"))
            table += struct.pack("<HHI", tag, 0x1F, (2 + len(texts)) << 5)
    parts = [struct.pack("<BBBBI", 0xB5, 2, 6, 0, 2 << 5), table, *texts]
    offsets = list(accumulate(map(len, parts), initial=12))
    page_map = struct.pack(f"<HH{len(offsets)}H", len(parts), 0, *offsets)
    return struct.pack("<HBBI4x", offsets[-1], 0xEC, 0xBC, 1 << 5) + b"".join(parts) + page_map
