"""The sentence's graph as SVG: entities in reading order, and facts as arcs beside them."""

from html import escape

from qgrun.decoding.explain.trace import Trace
from qgrun.text.features.paths import window_graph

_ROW = 44
_BOX = 300
_LABEL = 36


def graph_svg(trace: Trace) -> str:
    window, path = trace.job.window, trace.job.path
    graph = (path and path.graph) or window_graph(window)
    parts = path.components if path else []
    weights = [part.weight for part in trace.result.path]
    places = {tuple(span): i for i, span in enumerate(graph.entities)}
    stops = [places.get(part.positions) for part in parts[::2]]
    on_path = dict(zip(stops, weights[::2], strict=True))
    hops = {frozenset(pair): w for *pair, w in zip(stops, stops[1:], weights[1::2], strict=False)}

    arcs, labels = [], []
    taken: set[tuple[int, int]] = set()
    widest = 0
    for fact in sorted(graph.facts, key=lambda fact: abs(fact.subject - fact.object)):
        top, bottom = sorted((fact.subject, fact.object))
        lane = min(bottom - top, 4) - 1
        while any((lane, top + bottom + d) in taken for d in (-1, 0, 1)):  # a label is in the way
            lane += 1
        taken.add((lane, top + bottom))
        reach = 30 + 150 * lane
        widest = max(widest, reach)
        pair = frozenset((top, bottom))
        style = "on" if pair in hops else ""
        start, end = (_ROW * row + _ROW // 2 for row in (top, bottom))
        turn = _BOX + reach * 4 // 3
        arcs.append(
            f'<path class="{style}" d="M{_BOX} {start}C{turn} {start} {turn} {end} {_BOX} {end}"/>'
        )
        text = " ".join(window.tokens.spellings[i] for i in fact.relation)
        labels.append(_text(_BOX + reach + 5, (start + end) // 2, text, hops.get(pair), style, 18))

    box = f'width="{_BOX}" height="30" rx="6"'
    for row, span in enumerate(graph.entities):
        style = "on" if row in on_path else ""
        if span == window.answer:
            style = "answer"
        arcs.append(f'<rect class="{style}" x="1" y="{_ROW * row + 7}" {box}/>')
        labels.append(
            _text(12, _ROW * row + _ROW // 2, window.text_of(span), on_path.get(row), "", _LABEL)
        )
    width = _BOX + widest + 170
    size = f'width="{width}" viewBox="0 0 {width} {_ROW * len(graph.entities)}"'
    return f'<svg {size} role="img" aria-label="knowledge graph">{"".join(arcs + labels)}</svg>'


def _text(x: int, y: int, text: str, weight: float | None, style: str, room: int) -> str:
    shown = escape(text if len(text) <= room else text[: room - 1] + "…")
    number = "" if weight is None else f'<tspan dx="6">{weight:.2f}</tspan>'
    title = f"<title>{escape(text)}</title>"
    return f'<text class="{style}" x="{x}" y="{y + 5}">{title}{shown}{number}</text>'
