"""Query paths: walks through the graph that start at the answer."""

from collections.abc import Collection, Sequence

from msgspec import Struct

from qgkernels.text import native_text
from qgrun.errors import RecordError, quoted
from qgrun.options import MAX_HOPS
from qgrun.text.analysis.entities import root_of
from qgrun.text.analysis.tokens import ARTICLES, word_set
from qgrun.text.features.graph import Fact, Graph, build_graph
from qgrun.text.features.window import Window

MAX_PATH = 2 * MAX_HOPS + 1

_FUNCTION_WORDS = word_set(
    "a an the this that these those his her its their of in on at to by for from with as and or "
    "is are was were be been has have had 's"
)
_GUESSED_HOPS = 3

Route = list[list[int]]  # the positions of each relation and entity that follows the answer


class Component(Struct, frozen=True):
    """An entity or a relation. `positions` index the window; none if the text is not there."""

    text: str
    words: tuple[str, ...]
    positions: tuple[int, ...]


class QueryPath(Struct, frozen=True):
    """Entity, relation, entity, ... Models are told when the end is only a guess."""

    components: list[Component]
    guessed: bool = False
    graph: Graph | None = None  # the one that it walks, where that was built for it


def window_graph(window: Window) -> Graph:
    """The graph of the answer's sentence, with the answer as one of its entities."""
    return build_graph(window.tokens, window.annotation, window.sentence, [window.answer])


def automatic_path(window: Window, hops: int | None = None) -> QueryPath:
    """End at the entity most likely to be asked about, or as near as can be to `hops` away."""
    if native := native_text():
        route = native.automatic_route(window, hops or 0)
    else:
        route = plain_route(window, hops)
    return QueryPath(_components(window, route), not hops)


def plain_route(window: Window, hops: int | None) -> Route:
    graph = window_graph(window)
    labels = window.annotation
    routes = graph.routes(graph.entities.index(window.answer))

    def appeal(entity: int) -> tuple[float, ...]:
        span, distance = graph.entities[entity], len(routes[entity])
        root = root_of(labels, span)
        return (
            -abs(distance - hops) if hops else 0 < distance <= _GUESSED_HOPS,
            labels.pos[root] != "PRON",
            distance + 1.5 * labels.relation[root].startswith("nsubj"),
            -abs(span.start - window.answer.start),
        )

    return _route(window, graph, routes[max(routes, key=appeal)])


def reference_path(window: Window, graph: Graph, question: Collection[str]) -> QueryPath:
    """End at the farthest entity that the words of `question` name."""
    routes = graph.routes(graph.entities.index(window.answer))

    def is_named(entity: int) -> bool:
        content = _content([window.tokens.words[i] for i in graph.entities[entity]])
        return 2 * sum(word in question for word in content) >= len(content) > 0

    end = max(
        (entity for entity, route in routes.items() if not route or is_named(entity)),
        key=lambda e: (len(routes[e]), abs(graph.entities[e].start - window.answer.start)),
    )
    return QueryPath(_components(window, _route(window, graph, routes[end])), graph=graph)


def path_to(window: Window, end: str) -> QueryPath:
    """End at the caller's entity, which may lie in a neighbouring sentence."""
    span = _find(window, window.words_of(end), window.answer.start)
    if not span:
        raise RecordError(
            "end_not_found",
            f"the end {quoted(end)} is not in or beside the answer's sentence, outside the answer",
        )
    return path_to_span(window, span)


def path_to_span(window: Window, span: range) -> QueryPath:
    sentence = range(min(span.start, window.sentence.start), max(span.stop, window.sentence.stop))
    graph = build_graph(window.tokens, window.annotation, sentence, [window.answer, span])
    route = graph.routes(graph.entities.index(window.answer))[graph.entities.index(span)]
    return QueryPath(_components(window, _route(window, graph, route)), graph=graph)


def given_path(window: Window, texts: Sequence[str]) -> QueryPath:
    """The caller's own path, each part tied to its occurrence nearest the part before."""
    if len(texts) % 2 == 0 or len(texts) > MAX_PATH:
        raise RecordError(
            "invalid_record",
            f"path has {len(texts)} parts; it must run entity, relation, entity, ... "
            f"and have at most {MAX_PATH}",
        )
    components: list[Component] = []
    near = window.answer.start
    for text in texts:
        words = window.words_of(text)
        is_answer = not components and tuple(words) == _component(window, window.answer).words
        positions = tuple(window.answer if is_answer else _find(window, words, near))
        if not positions:  # a relation's words need not be adjacent
            positions = tuple(i for word in words[:8] for i in _find(window, [word], near))
        components.append(Component(text, tuple(words), positions))
        near = positions[0] if positions else near
    return QueryPath(components)


def end_words(window: Window, path: QueryPath) -> frozenset[str]:
    """What a question must hold to name the path's end."""
    if len(path.components) == 1:
        return frozenset()
    answer = window.tokens.words[window.answer.start : window.answer.stop]
    words = (word for word in path.components[-1].words if any(map(str.isalnum, word)))
    return frozenset(words).difference(ARTICLES, answer, ["'s"])


def path_warnings(window: Window, path: QueryPath) -> list[str]:
    """Where a caller's path departs from the passage."""
    warnings = []
    first = path.components[0]
    if not any(i in window.answer for i in first.positions) and not _names_answer(window, first):
        warnings.append(f"the path starts at {quoted(first.text)}, not at the answer")
    known = set(window.tokens.words)
    absent = [part.text for part in path.components if not known.issuperset(_content(part.words))]
    if absent:
        warnings.append(f"these parts of the path are not near the answer: {quoted(absent, 200)}")
    return warnings


def _names_answer(window: Window, part: Component) -> bool:
    words, answer = _content(part.words), _content(_component(window, window.answer).words)
    return bool(words) and (set(words) <= set(answer) or set(answer) <= set(words))


def involvement(path: QueryPath, question: Collection[str]) -> list[bool]:
    """Which components the question uses: the labels of equation 14.

    Both ends count, unless the end is a guess.
    """
    used = [
        any(word in question for word in _content(part.words) or part.words)
        for part in path.components
    ]
    used[0] = True
    used[-1] |= not path.guessed
    return used


def _content(words: Sequence[str]) -> list[str]:
    return [word for word in words if word not in _FUNCTION_WORDS and word[:1].isalnum()]


def _find(window: Window, words: list[str], near: int) -> range:
    """The occurrence of `words` outside the answer that is nearest to `near`; empty if none."""
    source, answer = window.tokens.words, window.answer
    spans = [
        range(i, i + len(words))
        for i in range(len(source) - len(words) + 1)
        if source[i : i + len(words)] == words
        and (i >= answer.stop or i + len(words) <= answer.start)
    ]
    return min(spans, key=lambda span: abs(span.start - near), default=range(0))


def _route(window: Window, graph: Graph, facts: list[Fact]) -> Route:
    entity, route = graph.entities.index(window.answer), []
    for fact in facts:
        entity = fact.object if fact.subject == entity else fact.subject
        route += [list(fact.relation), list(graph.entities[entity])]
    return route


def _components(window: Window, route: Route) -> list[Component]:
    components = [_component(window, part) for part in (window.answer, *route)]
    if len(components) > MAX_PATH:  # the two ends matter most
        components[MAX_PATH - 2 : -2] = []
    return components


def _component(window: Window, positions: Sequence[int]) -> Component:
    tokens = window.tokens
    spellings, glue = tokens.spellings, tokens.glue
    pieces = [
        spellings[i] if glue[i] and i - 1 in positions else " " + spellings[i] for i in positions
    ]
    return Component(
        "".join(pieces)[1:], tuple([tokens.words[i] for i in positions]), tuple(positions)
    )
