"""Measures that rest on our knowledge graphs."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import fmean

from qgrun.text.analysis.annotator import Annotator
from qgrun.text.analysis.passage import Passage, annotate
from qgrun.text.analysis.tokens import ARTICLES, Tokens
from qgrun.text.features.graph import Graph, build_graph


def graph_tuple_f1(
    annotator: Annotator, questions: Sequence[str], references: Sequence[Sequence[str]]
) -> list[float]:
    """For each question, F1 between its graph's entities and facts and those of its references.

    PathQG's "SPICE" is the same measure over its authors' graphs, so the two do not compare.
    """
    texts = list(dict.fromkeys([*questions, *(text for texts in references for text in texts)]))
    tuples = {
        text: {item for tokens, _, graph in sentences for item in _tuples(tokens, graph)}
        for text, sentences in zip(texts, sentence_graphs(annotator, texts), strict=True)
    }
    scores = []
    for question, wanted in zip(questions, references, strict=True):
        ours, theirs = tuples[question], {item for text in wanted for item in tuples[text]}
        scores.append(200 * len(ours & theirs) / max(len(ours) + len(theirs), 1))
    return scores


def graph_statistics(annotator: Annotator, passages: Sequence[str]) -> dict[str, float]:
    """Means per sentence (PathQG section 5.1). Coverage is the share of tokens in the graph."""
    graphs = [item for found in sentence_graphs(annotator, passages) for item in found]
    return {
        "entities": fmean(len(graph.entities) for *_, graph in graphs),
        "facts": fmean(len(graph.facts) for *_, graph in graphs),
        "coverage": fmean(
            100 * len(set().union(*g.entities, *(f.relation for f in g.facts))) / len(sentence)
            for _, sentence, g in graphs
        ),
    }


def sentence_graphs(
    annotator: Annotator, texts: Sequence[str]
) -> Iterator[list[tuple[Tokens, range, Graph]]]:
    passages = [Passage(text, annotator.features_version) for text in texts]
    annotate(annotator, ((p, range(len(p.tokens))) for p in passages if len(p.tokens)))
    for passage in passages:
        found = []
        for number, labels in sorted(passage.annotations.items()):
            tokens = passage.tokens[passage.bounds[number] : passage.bounds[number + 1]]
            starts = [i for i, mark in enumerate(labels.sentence) if not i or mark == "start"]
            sentences = [range(*edges) for edges in pairwise([*starts, len(tokens)])]
            found += [(tokens, span, build_graph(tokens, labels, span)) for span in sentences]
        yield found


def _tuples(tokens: Tokens, graph: Graph) -> set[tuple[str, ...]]:
    def text(positions: Sequence[int]) -> str:
        return " ".join(w for i in positions if (w := tokens.words[i]) not in ARTICLES)

    names = [text(span) for span in graph.entities]
    facts = {(names[f.subject], text(f.relation), names[f.object]) for f in graph.facts}
    return {*((name,) for name in names), *facts}
