"""The report as Markdown: a column for each system, and every failure in words."""

from collections.abc import Iterator, Mapping

from benchmarks.gpu.jobs import Findings

SIMULATED = (
    "**SIMULATED.** No GPU was used. Stand-ins for the driver and the engines ran on a CPU, on "
    "very few records, and PyTorch ran on the CPU. No figure here says anything about a GPU."
)

Section = Mapping[str, Findings]  # by system


def render(title: str, machine: Findings, sections: Mapping[str, Section], simulated: bool) -> str:
    blocks = [f"# {title}"]
    if simulated:
        blocks.append(SIMULATED)
    blocks += [*machine.values.values(), "\n".join(_failures({"machine": machine}))]
    for heading, section in sections.items():
        if section:
            blocks += [f"## {heading}", "\n".join(_table(section)), "\n".join(_failures(section))]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _table(section: Section) -> Iterator[str]:
    columns = [x.values | dict.fromkeys(x.failures, "FAILED") for x in section.values()]
    if names := dict.fromkeys(name for column in columns for name in column):
        yield _row("", *section)
        yield _row(*["---"] * (len(section) + 1))
        for name in names:
            yield _row(name, *(column.get(name, "") for column in columns))


def _row(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def _failures(section: Section) -> Iterator[str]:
    for system, findings in section.items():
        for name, reason in findings.failures.items():
            yield f"- {system}, {name}: FAILED: {' '.join(reason.split())}"
        if findings.stopped:
            yield f"- {system} did not finish: {' '.join(findings.stopped.split())}"
