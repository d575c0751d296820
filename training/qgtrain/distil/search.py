"""Beam search for BART, in batches of thousands.

The search in transformers copies every layer's keys and values at each step, and holds the
prompt's once for each hypothesis. Here an example's hypotheses are queries over one shared cache,
and a mask shows each only its own ancestors, so nothing is copied until examples finish.

Shapes: B batch, K beam, S prompt, T steps, H heads, D width of a head.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

_LEAST_LIVE = 0.6  # finished examples leave once fewer than this share of the batch is live


class _Decoder:
    def __init__(self, model: Any, prompts: Tensor, beam: int, steps: int) -> None:
        self._model, self._decoder, self._beam = model, model.model.decoder, beam
        self._heads = model.config.decoder_attention_heads
        is_real = prompts != model.config.pad_token_id
        states = model.model.encoder(input_ids=prompts, attention_mask=is_real).last_hidden_state
        self._prompt_mask = is_real[:, None, None]
        self._ancestors = is_real.new_zeros(len(prompts), beam, steps * beam)
        self._caches = [
            [
                layer.encoder_attn.k_proj(states),
                layer.encoder_attn.v_proj(states),
                *states.new_empty(2, len(states), steps * beam, states.shape[-1]),
            ]
            for layer in self._decoder.layers
        ]
        self._step = 0

    def __call__(self, tokens: Tensor, parents: Tensor) -> Tensor:
        """Log-probabilities [B, K, V] after `tokens` [B, K], which extend those `parents`."""
        decoder, start, stop = self._decoder, self._step * self._beam, (self._step + 1) * self._beam
        self._ancestors = self._ancestors.take_along_dim(parents[..., None], 1)
        self._ancestors[..., start:stop] = torch.eye(self._beam, device=tokens.device)
        own_mask = self._ancestors[:, None, :, :stop]
        position = decoder.embed_positions.weight[decoder.embed_positions.offset + self._step]
        x = decoder.layernorm_embedding(decoder.embed_tokens(tokens) + position)
        for layer, (*prompt, keys, values) in zip(decoder.layers, self._caches, strict=True):
            own = layer.self_attn
            keys[:, start:stop], values[:, start:stop] = own.k_proj(x), own.v_proj(x)
            seen = self._attend(own, x, [keys[:, :stop], values[:, :stop]], own_mask)
            x = layer.self_attn_layer_norm(x + seen)
            seen = self._attend(layer.encoder_attn, x, prompt, self._prompt_mask)
            x = layer.encoder_attn_layer_norm(x + seen)
            x = layer.final_layer_norm(x + layer.fc2(layer.activation_fn(layer.fc1(x))))
        self._step += 1
        head, bias = self._model.lm_head.weight, self._model.final_logits_bias[0]
        return torch.nn.functional.linear(x, head, bias.to(x.dtype)).log_softmax(-1)

    def keep(self, rows: Tensor) -> None:
        self._prompt_mask, self._ancestors = self._prompt_mask[rows], self._ancestors[rows]
        for cache in self._caches:
            cache[:] = [x[rows] for x in cache]

    def _attend(self, attention: Any, x: Tensor, memory: list[Tensor], mask: Tensor) -> Tensor:
        query, keys, values = (
            part.unflatten(2, (self._heads, -1)).transpose(1, 2)
            for part in (attention.q_proj(x), *memory)
        )
        seen = scaled_dot_product_attention(query, keys, values, mask)
        result: Tensor = attention.out_proj(seen.transpose(1, 2).flatten(2))
        return result


@torch.inference_mode()
def beam_search(model: Any, prompts: Tensor, beam: int, length: int) -> tuple[Tensor, Tensor]:
    """The best finished hypotheses [B, K, length], padded, and their mean log-probabilities.

    An example stops at `beam` finished hypotheses. A place that none has filled scores -inf.
    """
    config, count = model.config, len(prompts)
    decoder = _Decoder(model, prompts, beam, length + 1)
    parents = prompts.new_zeros(count, beam)
    decoder(parents + config.decoder_start_token_id, parents)
    tokens = parents + config.bos_token_id
    best = prompts.new_full((count, beam, length), config.pad_token_id)
    best_scores = torch.full((count, beam), -torch.inf, device=prompts.device)
    rows, history = torch.arange(count, device=prompts.device), best.clone()
    totals = best_scores.clone()
    totals[:, 0] = 0  # the hypotheses are all the same at first

    for step in range(length):
        log_probs, words = decoder(tokens, parents).topk(beam + 1)
        totals, picks = (totals[..., None] + log_probs).flatten(1).topk(2 * beam)
        parents, tokens = picks // (beam + 1), words.flatten(1).gather(1, picks)
        history = history.take_along_dim(parents[..., None], 1)
        history[..., step] = tokens
        ends = tokens == config.eos_token_id

        is_live = best_scores[rows, -1].isinf()
        scores = (totals / (step + 1)).where(ends & is_live[:, None], -torch.inf)[:, :beam]
        best_scores[rows], order = torch.cat([best_scores[rows], scores], 1).topk(beam)
        best[rows] = torch.cat([best[rows], history], 1).take_along_dim(order[..., None], 1)

        totals, going = totals.masked_fill(ends, -torch.inf).topk(beam)
        parents, tokens = parents.gather(1, going), tokens.gather(1, going)
        history = history.take_along_dim(going[..., None], 1)
        live = best_scores[rows, -1].isinf().nonzero()[:, 0]
        if not len(live):
            break
        if len(live) < _LEAST_LIVE * len(rows):
            decoder.keep(live)
            rows, totals, parents, tokens, history = (
                x[live] for x in (rows, totals, parents, tokens, history)
            )
    return best, best_scores
