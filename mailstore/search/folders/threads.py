"""The two threading algorithms of RFC 5256 section 3. Nothing here does I/O.

A *node* is a message, by its place in the folder, or after those a *dummy*: a message that is
referred to and is not there. The algorithms give each node its parent, and `_forest` then puts
them in order. The steps are numbered as in the RFC.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mailstore.errors import TooLarge
from mailstore.mail.model.criteria import Forest
from mailstore.search.storage.columns import Column, ascending
from mailstore.search.storage.packing import Integers
from mailstore.search.storage.postings import edges, spans
from mailstore.search.text.header_keys import ID_BYTES

Nodes = NDArray[np.int64]

NONE = -1
# Looking for a loop climbs a thread. Mail can be written so that doing so takes quadratic time.
_MAX_CLIMBED = 20_000_000


@dataclass(frozen=True, slots=True)
class Messages:
    """In order of UID. Equal subjects have equal values, and the empty one has 0."""

    uids: NDArray[np.uint32]
    sent_at: Integers
    subjects: Integers

    def ranks(self) -> Nodes:
        """Each one's place by date. Of equal dates, the first in the folder is the earlier."""
        ranks = np.empty(len(self.uids), np.int64)
        ranks[ascending(self.sent_at)] = np.arange(len(ranks))
        return ranks


def by_subject(messages: Messages) -> Forest:
    """ORDEREDSUBJECT: the first message of a subject is the parent of all the others."""
    ranks = messages.ranks()
    by_date = ascending(ranks)
    order = by_date[ascending(messages.subjects[by_date])]
    starts = np.flatnonzero(np.diff(messages.subjects[order], prepend=NONE))
    parents = np.empty(len(order), np.int64)
    parents[order] = np.repeat(order[starts], np.diff(starts, append=len(order)))
    parents[order[starts]] = NONE
    return _forest(messages, parents, ranks)


def by_references(
    messages: Messages, is_reply: Integers, ids: Integers, references: Column
) -> Forest:
    """REFERENCES. A message without an id has 0."""
    ranks = messages.ranks()
    parents = _pruned(_linked(ids, references), len(ids))
    return _forest(messages, _gathered(parents, ranks, messages.subjects, is_reply), ranks)


def _linked(ids: Integers, references: Column) -> Nodes:
    """Step 1. Each message proposes links between its references, and then one to itself."""
    count, labels = len(ids), references.labels
    sizes = np.fromiter(map(len, labels), np.int64, len(labels)) // ID_BYTES
    lengths = sizes[references.values]
    digests = np.frombuffer(b"".join(labels), "<i8")
    referred, nodes = _nodes(ids, digests[spans(edges(sizes)[references.values], lengths)])

    children = np.insert(referred, edges(lengths)[1:], np.arange(count))
    proposed = np.roll(children, 1)
    proposed[edges(lengths + 1)[:-1]] = NONE
    proposed[proposed == children] = NONE
    is_own = np.zeros(len(children), bool)
    is_own[edges(lengths + 1)[1:] - 1] = True

    # Every reply repeats the links above it. That changes nothing, unless a loop had been refused.
    links = np.flatnonzero(is_own | (proposed != NONE))
    grouped = links[ascending(children[links])]
    repeats = (np.diff(children[grouped]) == 0) & (np.diff(proposed[grouped]) == 0)
    counts = is_own.copy()
    counts[grouped[np.append(True, ~repeats)]] = True
    while True:
        parents, refused = _link(nodes, proposed[counts], children[counts], is_own[counts])
        retried = links[np.isin(children[links], refused)]
        if counts[retried].all():
            return parents
        counts[retried] = True


def _nodes(ids: Integers, referred: Integers) -> tuple[Nodes, int]:
    """The node of each id that is referred to, and how many there are. Of messages that share
    an id, the first has it."""
    distinct, which = np.unique(np.concatenate([ids, referred]), return_inverse=True)
    nodes = np.full(len(distinct), len(ids))
    np.minimum.at(nodes, which[: len(ids)], np.arange(len(ids)))
    dummies = np.flatnonzero(nodes == len(ids))
    nodes[dummies] += np.arange(len(dummies))
    return nodes[which[len(ids) :]], len(ids) + len(dummies)


def _link(
    nodes: int, proposed: Nodes, children: Nodes, is_own: NDArray[np.bool_]
) -> tuple[Nodes, list[int]]:
    """The parents, and the nodes that were refused one since it would have made a loop."""
    parents, has_had_child = [NONE] * nodes, bytearray(nodes + 1)
    refused, climbed = [], 0
    links = zip(proposed.tolist(), children.tolist(), is_own.tolist(), strict=True)
    for parent, child, overrides in links:
        if overrides or parents[child] == NONE:
            above = parent if has_had_child[child] else NONE
            while above not in (NONE, child):
                above = parents[above]
                climbed += 1
                if climbed > _MAX_CLIMBED:
                    raise TooLarge("These messages refer to each other in too tangled a way.")
            if above == child:
                refused.append(child)
                parents[child] = NONE
            else:
                parents[child] = parent
                has_had_child[parent] = True
    return np.array(parents, np.int64), refused


def _pruned(parents: Nodes, count: int) -> Nodes:
    """Step 3. A dummy stays only at the top of a thread, and only with several children."""
    nodes = np.arange(len(parents))
    stand_in = np.where((nodes < count) | (parents == NONE), nodes, parents)
    while not np.array_equal(further := stand_in[stand_in], stand_in):
        stand_in = further
    parents = np.where(parents[:count] == NONE, NONE, stand_in[parents[:count]])
    orphans = np.flatnonzero(parents >= count)
    parents[orphans[np.bincount(parents[orphans])[parents[orphans]] == 1]] = NONE
    return parents


def _gathered(parents: Nodes, ranks: Nodes, subjects: Integers, is_reply: Integers) -> Nodes:
    """Steps 4 and 5: threads that have the same subject become one."""
    count, by_date = len(parents), ascending(ranks)
    highest = by_date[(parents[by_date] == NONE) | (parents[by_date] >= count)]
    tops = np.where(parents[highest] == NONE, highest, parents[highest])
    firsts = np.sort(np.unique(tops, return_index=True)[1])  # a dummy goes by its first child
    tops, speakers = tops[firsts], highest[firsts]
    subject = subjects[speakers]
    shared = (subject != 0) & (np.bincount(subject)[subject] > 1)
    # Which of them the others are put under: a dummy before a message, and that before a reply.
    standing = np.where(tops >= count, 0, 1 + is_reply[speakers])
    threads = list(zip(*(each[shared].tolist() for each in (subject, standing, tops)), strict=True))

    table: dict[int, tuple[int, int]] = {}
    for key, level, top in threads:
        if key not in table or level < table[key][0]:
            table[key] = level, top
    parents, unused = parents.copy(), max(count, int(parents.max()) + 1)
    merged_into = np.arange(unused + len(threads))
    for key, level, top in threads:
        first_level, first = table[key]
        if top == first:
            continue
        if top >= count:
            merged_into[top] = first
        elif level > first_level:
            parents[top] = first
        else:
            parents[top] = parents[first] = unused
            table[key] = 0, unused
            unused += 1
    return np.where(parents == NONE, NONE, merged_into[parents])


def _forest(messages: Messages, parents: Nodes, ranks: Nodes) -> Forest:
    """Step 6. Siblings go by date, and a dummy by that of its first child."""
    count, orphans = len(parents), np.flatnonzero(parents >= len(parents))
    dummies, which = np.unique(parents[orphans], return_inverse=True)
    parents = np.append(parents, np.full(len(dummies), NONE))
    parents[orphans] = count + which
    ranks = np.append(ranks, np.full(len(dummies), count))
    np.minimum.at(ranks, parents[orphans], ranks[orphans])

    by_date = ascending(ranks)
    order = _depth_first(parents, by_date[ascending(parents[by_date])])
    places = np.full(len(order) + 1, NONE)  # the last is that of NONE
    places[order] = np.arange(len(order))
    uids = np.append(messages.uids, np.zeros(len(dummies), np.uint32))
    return Forest(uids[order], places[parents[order]])


def _depth_first(parents: Nodes, siblings: Integers) -> Integers:
    """The nodes as a walk meets them. `siblings` has them all, by parent and then in order.

    It takes a number of passes that is logarithmic, however deep the threads are.
    """
    end = len(parents)
    are_siblings = np.diff(parents[siblings]) == 0
    # Where the walk goes when it has finished with a node: the next sibling of it or an ancestor.
    after = np.full(end + 1, end)
    after[siblings[:-1][are_siblings]] = siblings[1:][are_siblings]
    asks = np.arange(end + 1)
    last_children = np.flatnonzero((after[:end] == end) & (parents != NONE))
    asks[last_children] = parents[last_children]
    while not np.array_equal(further := asks[asks], asks):
        asks = further
    following = after[asks]
    first_children = siblings[np.append(True, ~are_siblings)][1:]
    following[parents[first_children]] = first_children

    walk = siblings[:1]
    while len(walk) < end:  # each pass doubles both the walk and the stride of `following`
        walk, following = np.append(walk, following[walk]), following[following]
    return walk[:end]
