"""Giving drafts their choices, and choosing among the items that they make."""

import random
import re
from collections.abc import Callable
from dataclasses import replace
from itertools import islice

from qgrun.bundle.manifest import Bundle
from qgrun.quiz.choices.distractors import Distractors
from qgrun.quiz.choices.glossary import Listing
from qgrun.quiz.choices.matching import Choices
from qgrun.quiz.choices.meanings import Meanings
from qgrun.quiz.choices.vectors import WordVectors
from qgrun.quiz.definitions import Definitions
from qgrun.quiz.drafts import Drafts, from_definition, in_view_of
from qgrun.quiz.items import BLANK, QuizItem
from qgrun.quiz.ranking import chance_of, measures_of
from qgrun.quiz.selection import Candidate, best, select
from qgrun.quiz.words import capitalised, indefinite

_VARIETY_WORTH = 0.05  # the merit that we give up for wrong choices that are used less often


class Furnisher:
    def __init__(
        self, drafts: Drafts, bundle: Bundle, seed: int, allows: Callable[[QuizItem], bool]
    ) -> None:
        self._vectors, self._seed, self._allows = WordVectors.of(bundle), seed, allows
        definitions = Definitions(drafts.sentences, self._vectors)
        self._meanings = Meanings(definitions, self._vectors)
        self._distractors = Distractors(drafts.sentences, self._vectors, definitions)
        asked = [x for x in definitions.all if x.term.sentence.context in drafts.rows]
        self._of_term = {(x.term.sentence, x.term.end): x for x in asked}
        self._listings = {(x.phrase.sentence, x.phrase.end): x.listing for x in definitions.terms}
        asked += filter(None, [x.singular for x in asked])
        self._of_text = {(x.term, x.text): x for x in asked}
        defined = (draft for x in asked for draft in from_definition(x, drafts.rows))
        # A term's definition asks for it better than the model does.
        others = (
            x
            for x in drafts.all
            if x.style != "model" or (x.answer.sentence, x.answer.end) not in self._of_term
        )
        self._drafts = list(in_view_of(drafts.sentences, [*others, *defined]))

    def ranked(self, count: int) -> dict[Candidate, Candidate]:
        """Up to `count` items, each with its draft. Their merit is the chance of being good."""
        tried = ((self._furnished(draft), draft) for draft in best(self._drafts, 3 * count))
        return dict(islice(((x, draft) for x, draft in tried if x), count))

    def chosen(self, count: int, among: int) -> list[Candidate]:
        """The chosen questions get their choices a second time, each in view of those before it."""
        draft_of, chosen = self.ranked(among), []
        for candidate in select(list(draft_of), count):
            again = self._furnished(draft_of[candidate])
            is_as_good = again and again.merit > candidate.merit - _VARIETY_WORTH
            chosen.append(again if again and is_as_good else candidate)
            user = self._meanings if candidate.style == "meaning" else self._distractors
            user.note_use(chosen[-1].item.choices[1:])
        return chosen

    def _furnished(self, draft: Candidate) -> Candidate | None:
        chance, answer = random.Random(f"{self._seed} {draft.item.question}"), draft.answer
        if draft.style == "meaning":
            choices = self._meanings(self._of_text[answer, draft.item.answer])
        else:
            choices = self._distractors(answer, draft.item.question, chance)
        if choices is None or not self._allows(item := _with_choices(draft, choices, chance)):
            return None
        definition = self._of_term.get((answer.sentence, answer.end))
        listing = self._listings.get((answer.sentence, answer.end), Listing())
        measures = measures_of(draft, choices, definition, listing, self._vectors)
        return replace(draft, item=item, merit=chance_of(measures), measures=measures)


def _with_choices(draft: Candidate, choices: Choices, chance: random.Random) -> QuizItem:
    """The right choice comes first. It may have more or fewer opening words than the draft's."""
    item, question = draft.item, draft.item.question
    if draft.style != "meaning":
        item = replace(
            item, extra=item.extra | {"answer_start": draft.answer.end - len(choices.answer)}
        )
    texts = choices.answer, *chance.sample(choices.wrong, len(choices.wrong))
    if question.startswith(BLANK) and choices.answer.islower():
        item = replace(item, extra=item.extra | {"answer_start": None})
        texts = tuple(map(capitalised, texts))
    if len(set(map(indefinite, texts))) > 1:
        question = re.sub(rf"\b([Aa])n? {BLANK}", rf"\1(n) {BLANK}", question)
    return replace(item, question=question, answer=texts[0], choices=texts)
