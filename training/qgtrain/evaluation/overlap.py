"""Word-overlap metrics, on lower-cased Treebank tokens of the text that users see."""

import shutil
from collections import Counter
from collections.abc import Hashable, Sequence

import numpy as np
from nltk.tokenize import TreebankWordTokenizer
from numpy.typing import NDArray
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.bleu.bleu_scorer import cook_refs, cook_test
from pycocoevalcap.meteor.meteor import Meteor
from pycocoevalcap.rouge.rouge import Rouge

from qgrun.errors import QgError

Texts = Sequence[str]
References = Sequence[Sequence[str]]

_tokenizer = TreebankWordTokenizer()


def treebank(text: str) -> str:
    return " ".join(_tokenizer.tokenize(text.lower()))


def bleu(questions: Texts, references: References) -> list[float]:
    """Corpus BLEU-1 to 4."""
    scores, _ = Bleu(4).compute_score(*_keyed(questions, references), verbose=0)
    return [100 * score for score in scores]


def rouge_l(questions: Texts, references: References) -> float:
    return 100 * float(Rouge().compute_score(*_keyed(questions, references))[0])


def meteor(questions: Texts, references: References) -> float:
    """METEOR 1.5."""
    if not shutil.which("java"):
        raise QgError("METEOR needs Java on the PATH; install it, or pass --no-meteor")
    piped = [[text.replace("|||", " ") for text in texts] for texts in references]
    return 100 * float(Meteor().compute_score(*_keyed(questions, piped))[0])


def duplication_rate(questions: Texts) -> float:
    """EAN table 3: words that occur more than once in their question, per 100 words."""
    counts = [Counter(question.split()) for question in questions]
    repeated = sum(n > 1 for words in counts for n in words.values())
    return 100 * repeated / max(sum(words.total() for words in counts), 1)


def passage_overlap(questions: Texts, passages: Texts) -> float:
    """PathQG figure 5: the share of the questions' words that their passages hold."""
    known = {text: {w.strip(".") for w in treebank(text).split()} for text in set(passages)}
    held = [
        word.strip(".") in known[passage]
        for question, passage in zip(questions, passages, strict=True)
        for word in question.split()
        if word != "?"
    ]
    return 100 * sum(held) / max(len(held), 1)


def paired_bootstrap(
    ours: Texts,
    theirs: Texts,
    references: References,
    clusters: Sequence[Hashable],
    samples: int = 1000,
) -> tuple[float, float, float]:
    """The BLEU-4 of `ours` less that of `theirs`, and its 95% interval.

    Whole clusters are drawn, since questions about one passage are not independent.
    """
    numbers = {cluster: i for i, cluster in enumerate(dict.fromkeys(clusters))}
    counts = np.zeros((2, len(numbers), 10))
    for row, texts in enumerate(references):
        cooked = cook_refs(texts)
        for system, questions in enumerate((ours, theirs)):
            c = cook_test(questions[row], cooked, eff="closest")
            counts[system, numbers[clusters[row]]] += (
                c["testlen"],
                c["reflen"],
                *c["guess"],
                *c["correct"],
            )
    rng = np.random.default_rng(0)
    draws = rng.multinomial(len(numbers), np.full(len(numbers), 1 / len(numbers)), samples)
    low, high = np.percentile(np.subtract(*_bleu4(draws @ counts)), [2.5, 97.5])
    return float(np.subtract(*_bleu4(counts.sum(1)))), float(low), float(high)


def _bleu4(counts: NDArray[np.float64]) -> NDArray[np.float64]:
    precision = np.log((counts[..., 6:] + 1e-15) / (counts[..., 2:6] + 1e-9)).mean(-1)
    brevity = np.minimum(1 - counts[..., 1] / (counts[..., 0] + 1e-9), 0)
    return np.asarray(100 * np.exp(precision + brevity))


def _keyed(questions: Texts, references: References) -> tuple[dict[int, list[str]], ...]:
    return dict(enumerate(map(list, references))), {i: [q] for i, q in enumerate(questions)}
