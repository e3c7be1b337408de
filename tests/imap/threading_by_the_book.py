"""RFC 5256 section 3, one step after another. It shares no code with the server."""

from dataclasses import dataclass, field
from itertools import pairwise

from tests.support.api import letter


@dataclass
class Message:
    number: int
    id: int | None
    references: list[int]
    subject: str
    is_reply: bool
    day: int

    @property
    def raw(self):
        return letter(
            "Re: " * self.is_reply + self.subject,
            Date=f"{self.day} Jan 2024 00:00:00 +0000",
            Message_ID="" if self.id is None else f"<{self.id}@x>",
            References=" ".join(f"<{id}@x>" for id in self.references),
        )


@dataclass(eq=False)
class Node:
    message: Message | None = None
    parent: "Node | None" = None
    children: list["Node"] = field(default_factory=list)

    def adopt(self, child):
        above = self
        while above and above is not child:
            above = above.parent
        if not above:
            child.leave()
            child.parent = self
            self.children.append(child)

    def leave(self):
        if self.parent:
            self.parent.children.remove(self)
        self.parent = None

    def sort(self):
        for child in self.children:
            child.sort()
        self.children.sort(key=lambda child: (child.first.day, child.first.number))

    @property
    def first(self):
        return self.message or self.children[0].message

    @property
    def is_reply(self):
        return self.message and self.message.is_reply

    def __str__(self):
        below = "".join(f"({child})" for child in self.children)
        if not self.message:
            return below
        return f"{self.message.number} {below[1:-1] if len(self.children) == 1 else below}".strip()


def by_subject(messages):
    root, firsts = Node(), {}
    for message in sorted(messages, key=lambda each: (each.day, each.number)):
        firsts.get(message.subject, root).adopt(node := Node(message))
        firsts.setdefault(message.subject, node)
    return str(root)


def by_references(messages):
    root, nodes = Node(), {}
    for message in messages:
        is_first = message.id is not None and not nodes.get(message.id, root).message
        own = nodes.setdefault(message.id if is_first else object(), Node())
        own.message = message
        chain = [nodes.setdefault(id, Node()) for id in message.references]
        for parent, child in pairwise(chain):
            if not child.parent:
                parent.adopt(child)
        own.leave()
        if chain:
            chain[-1].adopt(own)
    for node in nodes.values():
        if not node.parent:
            root.adopt(node)
    _prune(root, root)
    root.sort()
    _gather(root)
    root.sort()
    return str(root)


def _prune(node, root):
    for child in list(node.children):
        _prune(child, root)
        if not child.message and (node is not root or len(child.children) < 2):
            for grandchild in list(child.children):
                node.adopt(grandchild)
            child.leave()


def _gather(root):
    tops, table = [(top.first.subject, top) for top in root.children if top.first.subject], {}
    for subject, top in tops:
        old = table.setdefault(subject, top)
        if old.message and (not top.message or (old.is_reply and not top.is_reply)):
            table[subject] = top
    for subject, top in tops:
        old = table[subject]
        if old is top:
            continue
        if not old.message and not top.message:
            for child in list(top.children):
                old.adopt(child)
            top.leave()
        elif not old.message or (top.is_reply and not old.is_reply):
            old.adopt(top)
        else:
            root.adopt(dummy := Node())
            dummy.adopt(old)
            dummy.adopt(top)
            table[subject] = dummy
