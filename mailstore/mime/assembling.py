"""Bytes from a tree of parts that a client has laid out. `compose` lays out its own."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from mailstore.mime.compose import Part, encoded_file, encoded_text, multipart
from mailstore.mime.compose_fields import parameter


@dataclass(slots=True)
class Entity:
    media_type: str
    fields: dict[str, str]  # whole lines, by the field's name in lower case
    name: str | None
    charset: str | None  # of a file
    disposition: str | None
    text: str
    file: str | None  # its key among the contents, in place of `text`
    children: list["Entity"]

    def leaves(self) -> Iterator["Entity"]:
        for child in self.children:
            yield from child.leaves()
        if not self.children:
            yield self


def assemble(root: Entity, contents: Mapping[str, bytes]) -> bytes:
    return b"".join(_pieces(root, contents))


def _pieces(entity: Entity, contents: Mapping[str, bytes]) -> Part:
    head, kind = "".join(entity.fields.values()), entity.media_type
    name = entity.name and entity.name[-255:]
    if entity.disposition:
        filename = parameter("filename", name) if name else ""
        head += f"Content-Disposition: {entity.disposition}{filename}\r\n"
    if entity.children:
        children = [_pieces(child, contents) for child in entity.children]
        return [head.encode(), *multipart(kind.partition("/")[2], children)]
    if entity.file is None:
        (encoding, body), kind = encoded_text(entity.text), f"{kind}; charset=utf-8"
    else:
        kind, encoding, body = encoded_file(kind, contents[entity.file], entity.charset, None)
    kind += parameter("name", name) if name else ""
    head += f"Content-Type: {kind}\r\nContent-Transfer-Encoding: {encoding}\r\n\r\n"
    return [head.encode(), *body]
