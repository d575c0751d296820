"""Every score of one system on one set."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

from qgrun.text.analysis.annotator import Annotator
from qgrun.text.features.paths import QueryPath
from qgtrain.data import Row
from qgtrain.evaluation import overlap
from qgtrain.evaluation.graphs import graph_tuple_f1

_COMPLEX_ENTITIES = 4


def references_of(rows: Sequence[Row]) -> tuple[list[list[str]], str]:
    """Each row's references, and the rule in words: it moves BLEU-4 by several points."""
    if any(row["group"] is None for row in rows):
        return [[row["question"]] for row in rows], "the row's own question"
    groups: dict[str, list[str]] = {}
    for row in rows:
        groups.setdefault(str(row["group"]), []).append(row["question"])
    return [groups[str(row["group"])] for row in rows], "every question of the row's group"


def report(
    rows: Sequence[Row],
    questions: Sequence[str],
    paths: Sequence[QueryPath | None],
    annotator: Annotator,
    with_meteor: bool,
    rival: Sequence[str] | None = None,
) -> dict[str, Any]:
    """`paths` are the reference paths, which decide what is complex."""
    references, rule = references_of(rows)
    tuple_f1 = graph_tuple_f1(annotator, questions, references)
    ours = list(map(overlap.treebank, questions))
    wanted = [list(map(overlap.treebank, texts)) for texts in references]

    def scores(kept: Sequence[int]) -> dict[str, float]:
        asked, right = [ours[i] for i in kept], [wanted[i] for i in kept]
        passages = [rows[i]["context"] for i in kept]
        people = [overlap.treebank(rows[i]["question"]) for i in kept]
        found = {f"BLEU-{n}": x for n, x in enumerate(overlap.bleu(asked, right), 1)}
        if with_meteor:
            found["METEOR"] = overlap.meteor(asked, right)
        found["ROUGE-L"] = overlap.rouge_l(asked, right)
        found["graph-tuple F1"] = fmean(tuple_f1[i] for i in kept)
        for who, texts in (("", asked), (", references", people)):
            found["duplication" + who] = overlap.duplication_rate(texts)
            found["passage overlap" + who] = overlap.passage_overlap(texts, passages)
            found["length" + who] = fmean(len(text.split()) for text in texts)
        return {"rows": len(kept)} | {name: round(x, 2) for name, x in found.items()}

    result = {"references": rule, "failed": questions.count(""), "all": scores(range(len(rows)))}
    long = [i for i, p in enumerate(paths) if p and len(p.components) >= 2 * _COMPLEX_ENTITIES - 1]
    if long:
        result["complex"] = scores(long)
    if rival is not None:
        theirs, passages = list(map(overlap.treebank, rival)), [row["context"] for row in rows]
        gain, *interval = (
            round(x, 2) for x in overlap.paired_bootstrap(ours, theirs, wanted, passages)
        )
        result["BLEU-4 gain"] = {"estimate": gain, "95% interval": interval}
    return result
