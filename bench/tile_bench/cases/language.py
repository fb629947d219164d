"""The engine of examples/qwen3 beside Transformers, with random weights and a batch of one."""

import functools
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from ..case import BUNDLE, OURS, Candidate, Case, Problem, compiled_function

_PROMPT = 2048
# Transformers' attention reads all of a static cache, so it is hardly longer than the text.
_CONTEXT = _PROMPT + 64


def _forward(module: Any, tokens: Tensor, positions: Tensor, cache: Any) -> Tensor:
    out = module(tokens, position_ids=positions, past_key_values=cache, logits_to_keep=1)
    logits: Tensor = out.logits[0]
    return logits


def _peer(name: str, forward: Any, module: Any, tokens: Tensor, start: int) -> Candidate:
    """Transformers on the tokens from `start`, with a static cache of the ones before."""
    from transformers import StaticCache

    positions = torch.arange(tokens.shape[1], device=tokens.device)[None]
    cache = StaticCache(module.config, _CONTEXT)
    _forward(module, tokens, positions, cache)
    lengths = [layer.cumulative_length for layer in cache.layers]
    starts = [torch.full_like(length, start) for length in lengths]
    inputs = tokens[:, start:].clone(), positions[:, start:].clone()

    def call() -> Tensor:
        torch._foreach_copy_(lengths, starts)
        logits: Tensor = forward(module, *inputs, cache)
        return logits

    return Candidate("Transformers", name, call)


def _ours(model: Any, tokens: list[int], start: int) -> Iterator[Candidate]:
    from qwen3.engine import Engine

    torch.cuda.synchronize()
    weights = [(weight, matrix.data_ptr()) for weight, matrix in model.weights]
    library = BUNDLE / "qwen3" / "library.so"
    engine = Engine(library, model.architecture, weights, _CONTEXT, borrowed=True)
    stream = torch.cuda.current_stream().cuda_stream
    engine.feed(tokens, 0, stream)
    replay = functools.partial(engine.feed, tokens[start:], start, stream)

    def call() -> Tensor:
        replay()
        return torch.from_numpy(engine.logits()).cuda()

    yield Candidate(OURS, "", call, replay)


def step(name: str, decode: bool, hollow: bool = False) -> Problem:
    """The prompt, or else the one token that follows it."""
    from ..language_model import RandomModel, qwen3_config

    model = RandomModel(qwen3_config(name), "cuda", hollow)
    sizes, module = model.architecture, model.module
    tokens = torch.randint(sizes.vocabulary, (1, _PROMPT + decode), device="cuda")
    start = _PROMPT if decode else 0
    # The embedding is only looked up, but the output's matrix has its size.
    table = sizes.vocabulary * sizes.hidden
    layers = sum(each.rows * each.columns for each in sizes.weights() if each.name[0].isdigit())
    attention = sizes.layers * sizes.heads * sizes.head_size * _PROMPT**2
    if decode:
        work, unit = 2 * (layers + table) + sizes.cache_bytes(_PROMPT + 1), "TB/s"
        eager = _peer("eager", _forward, module, tokens, start)
    else:
        work, unit = 2 * (layers * _PROMPT + attention + table), "TFLOP/s"
        # Under a capture, or with a static cache, Transformers would give up its causal kernel.
        plain = functools.partial(_forward, module, tokens, None, None)
        eager = Candidate("Transformers", "eager", plain, plain)
    return Problem(
        work,
        unit,
        lambda: model.exact_logits(tokens, 1),
        # Rounding to bf16 adds up over the layers. A wrong logit is out by about 1.
        0.25,
        _ours(model, tokens[0].tolist(), start),
        [eager],
        [_peer("compiled", compiled_function(_forward), module, tokens, start)],
    )


def cases() -> Iterator[Case]:
    for group in ("decode", "prefill"):
        for name in ("4B", "32B"):
            make = functools.partial(step, name, group == "decode")
            title = f"{group} bf16 Qwen3-{name} {_PROMPT} tokens"
            yield Case(title, make, functools.partial(make, hollow=True))
