import sys
from dataclasses import replace

import pytest

from qgrun.decoding import judge
from qgrun.decoding.seq2seq import Seq2Seq
from qgrun.errors import QgError
from qgrun.options import Options
from qgrun.results import Alternative, Failure, Result

WORDS = ["<pad>", "</s>", "<unk>", "who", "opened", "the", "bridge", "ada", "?"]
ROW = Result(
    id=1,
    context="Far away. " * 100 + "Ada opened the bridge.",
    answer="Ada",
    answer_start=1000,
    question="Who?",
    score=-1.0,
    uncertainty=0.1,
    confidence=0.8,
    alternatives=(
        Alternative("Who opened the bridge?", -3.0, 0.3, 0.4),
        Alternative("Who opened it?", -2.0, 0.2, 0.6),
    ),
)


class LikesLongQuestions:
    def __init__(self, name):
        pass

    def likelihoods(self, prompt, questions):
        assert "Ada opened the bridge." in prompt
        assert len(prompt) < 600
        return [len(question) for question in questions]


@pytest.fixture
def reranked(monkeypatch):
    monkeypatch.setattr(judge, "Seq2Seq", LikesLongQuestions)

    def rerank(row, record=None, **options):
        ((result,),) = judge.Judge("any").rerank([(1, record)], [[row]], Options(**options))
        return result

    return rerank


def test_the_chosen_question_brings_its_own_figures(reranked):
    best, second = ROW.alternatives
    wanted = replace(ROW, question=best.question, score=-3.0, uncertainty=0.3, confidence=0.4)
    assert reranked(ROW) == replace(wanted, alternatives=())
    assert reranked(ROW, n_best=2) == replace(wanted, alternatives=(second,))


@pytest.mark.parametrize("threshold", [{"min_confidence": 0.5}, {"min_score": -2.5}])
def test_the_choice_keeps_to_the_thresholds(reranked, threshold):
    assert reranked(ROW, **threshold).question == "Who opened it?"


def test_steered_and_failed_rows_keep_their_question(reranked):
    assert reranked(ROW, {"end": "bridge"}) == replace(ROW, alternatives=())
    failed = Result(id=1, error=Failure("empty_context", "it is empty"))
    assert reranked(failed) == failed


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(QgError, match=r"transformers is not installed.*\[judge\]"):
        judge.Judge("any")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A tiny, random T5."""
    transformers = pytest.importorskip("transformers")
    from tokenizers import Tokenizer, models, pre_tokenizers

    folder = tmp_path_factory.mktemp("t5")
    words = Tokenizer(models.WordLevel({word: i for i, word in enumerate(WORDS)}, "<unk>"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=words, pad_token="<pad>", eos_token="</s>", unk_token="<unk>"
    ).save_pretrained(folder)
    transformers.set_seed(0)
    sizes = dict(d_model=16, d_kv=4, d_ff=16, num_layers=1, num_heads=2)
    config = transformers.T5Config(vocab_size=len(WORDS), decoder_start_token_id=0, **sizes)
    transformers.T5ForConditionalGeneration(config).save_pretrained(folder)
    return str(folder)


def test_likelihoods_equal_the_models_own_loss(folder):
    import torch
    import transformers

    def ids(text):
        return torch.tensor([[WORDS.index(word) for word in text.split()]])

    model = transformers.T5ForConditionalGeneration.from_pretrained(folder)
    prompt, questions = "ada opened the bridge", ["who ?", "who opened the bridge ?"]
    wanted = [-model(input_ids=ids(prompt), labels=ids(x)).loss.item() for x in questions]
    assert Seq2Seq(folder).likelihoods(prompt, questions) == pytest.approx(wanted, abs=1e-5)


@pytest.mark.parametrize("beam", [1, 3])
def test_hypotheses_do_not_depend_on_their_batch(folder, beam):
    model, prompts = Seq2Seq(folder), ["who opened the bridge \ud83d", "ada"]
    together = model.generate(prompts, beam)
    assert [len(hypotheses) for hypotheses in together] == [beam, beam]
    assert together == [model.generate([prompt], beam)[0] for prompt in prompts]


def test_a_folder_with_no_model_is_named(folder, tmp_path):
    with pytest.raises(QgError, match=r"cannot load .* as a sequence-to-sequence model"):
        Seq2Seq(str(tmp_path))
