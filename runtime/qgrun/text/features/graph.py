"""A sentence's knowledge graph (PathQG section 5.1)."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from msgspec import Struct

from qgrun.text.analysis.annotator import Annotation
from qgrun.text.analysis.entities import find_entities, root_of
from qgrun.text.analysis.tokens import Tokens

_VERBS = frozenset({"VERB", "AUX"})
_LINKS = _VERBS | {"ADP", "CCONJ", "SCONJ"}
_SUBJECTS = frozenset({"nsubj", "nsubjpass"})
_MAX_CLIMB = 6  # also ends a walk round a cycle of heads


class Fact(Struct, frozen=True):
    """Two indices into `Graph.entities`, and the positions of the words that relate them."""

    subject: int
    relation: tuple[int, ...]
    object: int


class Graph(Struct, frozen=True):
    """Always connected, so that a path joins any two entities."""

    entities: list[range]
    facts: list[Fact]

    def routes(self, start: int) -> dict[int, list[Fact]]:
        """The shortest undirected route from entity `start` to each entity, nearest first."""
        edges = defaultdict(list)
        for fact in self.facts:
            edges[fact.subject].append((fact.object, fact))
            edges[fact.object].append((fact.subject, fact))
        routes: dict[int, list[Fact]] = {start: []}
        queue = [start]
        for entity in queue:
            for neighbour, fact in edges[entity]:
                if neighbour not in routes:
                    routes[neighbour] = [*routes[entity], fact]
                    queue.append(neighbour)
        return routes


def build_graph(
    tokens: Tokens, labels: Annotation, sentence: range, given: Sequence[range] = ()
) -> Graph:
    """Join entities by dependency rules, then join neighbours by the words between them."""
    entities = find_entities(tokens, labels, sentence, given)
    facts: dict[frozenset[int], Fact] = {}
    for fact in _dependency_facts(labels, sentence, entities):
        if fact.subject != fact.object:
            facts.setdefault(frozenset((fact.subject, fact.object)), fact)

    parts = list(range(len(entities)))  # which connected part each entity is in
    for pair in facts:
        parts = _merged(parts, *pair)
    for left, right in pairwise(range(len(entities))):
        between = range(entities[left].stop, entities[right].start)
        links = tuple(i for i in between if labels.pos[i] in _LINKS)
        if links or parts[left] != parts[right]:
            facts.setdefault(frozenset((left, right)), Fact(left, links or tuple(between), right))
            parts = _merged(parts, left, right)
    return Graph(entities, list(facts.values()))


def _merged(parts: list[int], a: int, b: int) -> list[int]:
    return [parts[a] if part == parts[b] else part for part in parts]


def _dependency_facts(labels: Annotation, sentence: range, entities: list[range]) -> Iterator[Fact]:
    owner = {i: entity for entity, span in enumerate(entities) for i in span}
    subjects: dict[int, int] = {}
    arguments: list[tuple[int, list[int], int]] = []  # verb, prepositions, entity
    for entity, span in enumerate(entities):
        root = root_of(labels, span)
        node = labels.head[root]
        via: list[int] = []
        while node not in owner and labels.pos[node] not in _VERBS and len(via) < _MAX_CLIMB:
            if node in via or node not in sentence:
                break
            via.append(node)
            node = labels.head[node]
        if node in owner:
            other = entities[owner[node]]
            between = range(min(span.stop, other.stop), max(span.start, other.start))
            yield Fact(owner[node], tuple(sorted(via)) or tuple(between[-1:]), entity)
        elif labels.pos[node] in _VERBS and node in sentence:
            if labels.relation[root] in _SUBJECTS:
                subjects.setdefault(node, entity)
            else:
                arguments.append((node, via, entity))

    for verb, via, entity in arguments:
        node = verb  # a verb with no subject of its own takes that of what it hangs from
        for _ in range(_MAX_CLIMB):
            subject = subjects.get(node, owner.get(node))
            if subject is not None:
                yield Fact(subject, tuple(sorted([verb, *via])), entity)
                break
            node = labels.head[node]
