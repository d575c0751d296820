import json

import pytest
import torch
from safetensors.torch import load_file
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers
from transformers import BartConfig, BartForConditionalGeneration

from qgtrain.checkpoint import Checkpoint
from qgtrain.distil import shards, teacher
from qgtrain.distil.search import beam_search
from qgtrain.distil.student import train_student
from qgtrain.models.config import TAUGHT_STYLE
from qgtrain.trainer import Schedule
from tests.support import write_lines

BOS, PAD, EOS = 0, 1, 2
FACT = "Ada Marsh opened the bridge at Orby in 1902."
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]


def tiny_bart(words, spread=0.02):
    torch.manual_seed(0)
    sizes = dict(d_model=32, encoder_ffn_dim=32, decoder_ffn_dim=32, vocab_size=words, dropout=0.0)
    depths = dict(encoder_layers=1, decoder_layers=2)
    heads = dict(encoder_attention_heads=2, decoder_attention_heads=2)
    return BartForConditionalGeneration(BartConfig(**sizes, **depths, **heads, init_std=spread))


@pytest.fixture
def plan(tmp_path):
    """Its teacher's folder holds only a tokenizer."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", EOS), ("<s>", BOS))
    trainer = trainers.BpeTrainer(
        special_tokens=["<s>", "<pad>", "</s>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
    )
    tokenizer.train_from_iterator([FACT], trainer)
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    return shards.Plan(tmp_path / "work", tmp_path, ("pathqg_v",), density=30, batch_size=4)


@pytest.mark.parametrize("device", DEVICES)
def test_each_hypothesis_has_the_score_of_a_plain_forward_pass(device):
    """The examples finish at different steps, so some leave the batch on the way."""
    model = tiny_bart(9, spread=0.4).eval().to(device)
    model.final_logits_bias[0, [PAD, EOS]] = torch.tensor([-99, 1.5], device=device)
    prompts = torch.randint(3, 9, (12, 7), device=device)
    prompts[::2, 4:] = PAD
    best, scores = beam_search(model, prompts, beam=3, length=10)
    assert (scores[:, :-1] >= scores[:, 1:]).all()
    steps = (best != PAD).sum(-1).amax(-1)
    assert steps.max() > steps.median() + 1
    for row, rank in scores.isfinite().nonzero().tolist():
        prompt, found = (x[x != PAD] for x in (prompts[row], best[row, rank]))
        labels = torch.cat([found.new_tensor([BOS]), found])
        log_probs = model(prompt[None], labels=labels[None]).logits[0, 1:].log_softmax(-1)
        wanted = log_probs.gather(1, found[:, None]).mean().item()
        assert (found[-1], scores[row, rank].item()) == (EOS, pytest.approx(wanted, abs=1e-3))


@pytest.mark.parametrize("device", DEVICES)
def test_the_teacher_asks_what_it_was_taught(device, monkeypatch):
    monkeypatch.setattr(teacher, "_RATE", 1e-2)
    model = tiny_bart(12).to(device)
    lessons = [([BOS, 3, EOS], [BOS, 7, 8, 9, EOS]), ([BOS, 4, 5, EOS], [BOS, 10, 11, 6, EOS])]
    teacher.tune(model, lessons, epochs=150)
    asked = teacher.ask(model, [prompt for prompt, _ in lessons])
    assert [found[0][:4] for found in asked] == [question[1:] for _, question in lessons]


def test_people_who_lean_on_a_pronoun_are_marked_for_the_teacher(plan):
    questions = ["Who opened the bridge?", "What did she open?", "Why" + " so" * 40]
    rows = [dict(context=FACT, answer="Orby", answer_start=None, question=q) for q in questions]
    rows.append(rows[0] | {"answer": "Paris"})
    decode = shards._tokenizer(plan.teacher).decode
    assert [tuple(map(decode, pair)) for pair in shards.lessons(plan, "a", rows, "people")] == [
        ("people: Ada Marsh opened the bridge at << Orby >> in 1902.", questions[0]),
        ("faulty: Ada Marsh opened the bridge at << Orby >> in 1902.", questions[1]),
    ]


@pytest.mark.parametrize("device", DEVICES)
def test_a_student_learns_from_the_best_questions_that_it_can_write(plan, tmp_path, device):
    shard, prompts = shards.unasked(plan, "a", [FACT])
    good = "Which is the first?"
    offered = ["No question", "What did she open?", "Which quokka was it?", good, "What was it?"]
    ids = shards._encoded(plan, offered)
    assert shards.keep_best(plan, shard, [ids[:3], *[ids] * (len(prompts) - 1)]) == len(prompts) - 1
    items = json.loads(plan.record("a").read_text())["items"]
    assert {tuple(item[3:]) for item in items} == {("people", good), ("taught", good)}
    batches = map(load_file, shards.batch_folder(plan.work, "pathqg_v").iterdir())
    styles = torch.cat([batch["tags"][:, 0, -1] for batch in batches]).tolist()
    assert styles.count(TAUGHT_STYLE) == [item[3] for item in items].count("taught")

    dev = write_lines(tmp_path / "dev.jsonl", [dict(context=FACT, answer="1902", question=good)])
    losses = []
    for rate in (0, 0.02):
        out = tmp_path / str(rate)
        train_student("pathqg_v", plan.work, dev, Schedule(3, rate=rate), 0, out, device)
        losses.append(Checkpoint.load(out).training["dev_loss"])
    assert losses[1] < losses[0] - 0.5
