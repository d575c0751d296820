"""The teacher: a pretrained BART, fine-tuned to ask. It reads and writes token ids."""

import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from qgrun.errors import QgError
from qgtrain.batching import length_batches
from qgtrain.distil.search import beam_search
from qgtrain.progress import console

Ids = list[int]

MAX_PROMPT = 160
MAX_QUESTION = 32

_BEAM = 4
_ASKING_TOKENS = 140_000  # of prompts in one batch, which then needs about 30 GB
_ASKING_BATCH = 2560
_TUNING_BATCH = 192
_RATE = 7e-5
_WARM_UP = 50
_IGNORED = -100  # the label that transformers reads as padding


def load_teacher(folder: Path, device: str) -> Any:
    from transformers import AutoModelForSeq2SeqLM

    model = AutoModelForSeq2SeqLM.from_pretrained(folder, dtype=torch.float32)
    if model.config.model_type != "bart":
        raise QgError(f"{folder} holds a {model.config.model_type} model, and not a BART")
    torch.backends.cuda.enable_cudnn_sdp(False)  # it would compile a kernel for every new shape
    return model.to(device)


def tune(model: Any, lessons: Sequence[tuple[Ids, Ids]], epochs: int) -> None:
    """Each lesson is a prompt and its question."""
    rng, device = random.Random(0), model.device
    sources, targets = ([len(ids) for ids in side] for side in zip(*lessons, strict=True))
    batches = [
        batch
        for _ in range(epochs)
        for batch in length_batches(sources, _TUNING_BATCH, rng, targets)
    ]
    optimizer = torch.optim.AdamW(model.train().parameters(), betas=(0.9, 0.98), fused=True)
    torch.manual_seed(0)
    for step, batch in enumerate(batches):
        prompts = _padded([lessons[i][0] for i in batch], model.config.pad_token_id).to(device)
        labels = _padded([lessons[i][1] for i in batch], _IGNORED).to(device)
        with torch.autocast(device.type, torch.bfloat16, enabled=device.type == "cuda"):
            loss = model(prompts, prompts != model.config.pad_token_id, labels=labels).loss
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        share = min((step + 1) / _WARM_UP, 1 - step / len(batches))
        optimizer.param_groups[0]["lr"] = share * _RATE
        optimizer.step()
        if step % 100 == 0:
            console.log(f"teacher: step {step} of {len(batches)}, loss {loss.item():.2f}")


def ask(model: Any, prompts: Sequence[Ids]) -> list[list[Ids]]:
    """Each prompt's hypotheses, best first."""
    model.eval()
    if model.device.type == "cuda":
        model.half()
    found: dict[int, list[Ids]] = {}
    waiting = sorted(range(len(prompts)), key=lambda i: -len(prompts[i]))
    while waiting:
        size = min(_ASKING_TOKENS // len(prompts[waiting[0]]), _ASKING_BATCH)
        batch, waiting = waiting[:size], waiting[size:]
        ids = _padded([prompts[i] for i in batch], model.config.pad_token_id).to(model.device)
        best, scores = beam_search(model, ids, _BEAM, MAX_QUESTION)
        counts = scores.isfinite().sum(1).tolist()
        for i, hypotheses, count in zip(batch, best.tolist(), counts, strict=True):
            found[i] = hypotheses[:count]
    return [found[i] for i in range(len(prompts))]


def _padded(rows: Sequence[Ids], filler: int) -> Tensor:
    return pad_sequence([torch.tensor(row) for row in rows], True, filler)
