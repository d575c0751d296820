"""The explanation as one HTML page, with no script and nothing to fetch."""

from html import escape
from pathlib import Path
from string import Template

from qgrun.decoding.explain.graph import graph_svg
from qgrun.decoding.explain.trace import Trace

_MARGIN = 600  # characters of the passage on each side of what the model read


def render(trace: Trace) -> str:
    result = trace.result
    return Template(Path(__file__).with_name("page.html").read_text("utf-8")).substitute(
        question=escape(str(result.question)),
        model=escape(trace.model),
        score=f"{result.score:.2f}",
        uncertainty=f"{result.uncertainty:.2f}",
        warnings="".join(f'<p class="warning">{escape(text)}</p>' for text in result.warnings),
        passage=_passage(trace),
        path=_path(trace),
        graph=graph_svg(trace),
        heat=_heat(trace),
    )


def _passage(trace: Trace) -> str:
    window, answer = trace.job.window, trace.job.answer
    text = window.text
    start, end = min(window.tokens.starts[0], answer.start), max(window.tokens.ends[-1], answer.end)
    before, after = text[max(start - _MARGIN, 0) : start], text[end : end + _MARGIN]
    if start > _MARGIN:
        before = "…" + before
    if end + _MARGIN < len(text):
        after += "…"
    read = text[start : answer.start], text[answer.start : answer.end], text[answer.end : end]
    return "<i>{}</i>{}<mark>{}</mark>{}<i>{}</i>".format(*map(escape, (before, *read, after)))


def _path(trace: Trace) -> str:
    if not trace.result.path:
        return "This model reads no path."
    parts = [
        escape(part.text or "·") + ("" if part.weight is None else f" <b>{part.weight:.2f}</b>")
        for part in trace.result.path
    ]
    return "Path and contribution weights: " + " → ".join(parts)


def _heat(trace: Trace) -> str:
    """The copy heat map: a row for each word written, a column for each distinct word read."""
    tokens = trace.job.window.tokens
    columns = sorted(set(trace.job.features.first.tolist()))
    head = "".join(f"<th><span>{escape(tokens.spellings[i])}</span></th>" for i in columns)
    rows = [
        f'<tr><td></td><th class="number">gate</th><th class="number">uncertainty</th>{head}</tr>'
    ]
    for step in trace.steps:
        cells = "".join(
            f'<td style="--p:{step.copy[i]:.3f}" title="{step.copy[i]:.3f}"></td>' for i in columns
        )
        numbers = "".join(
            f'<td class="number" style="--p:{x:.3f}">{x:.2f}</td>'
            for x in (step.gate, step.uncertainty)
        )
        rows.append(f'<tr><th class="word">{escape(step.word)}</th>{numbers}{cells}</tr>')
    return "\n".join(rows)
