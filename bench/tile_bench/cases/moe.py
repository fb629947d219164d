"""A mixture of experts, from the router's logits to the weighted sum."""

from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn import functional

from .. import triton_peers
from ..case import (
    OURS,
    Candidate,
    Case,
    Problem,
    case,
    cdiv,
    compiled,
    eager,
    empty,
    library,
    random,
)

# As bench/kernels/moe.cu has them.
_EXPERTS, _TOP, _BM = 64, 8, 128


def _ours(x: Tensor, logits: Tensor, first: Tensor, down: Tensor) -> Candidate:
    """The launches of `mixture_of_experts` in examples/moe.h."""
    kernels, (tokens, hidden), (gate, up) = library("moe"), x.shape, first.chunk(2, 1)
    capacity = (cdiv(tokens * _TOP, _BM) + _EXPERTS - 1) * _BM
    shapes = {
        "experts": (tokens, _TOP),
        "slots": (tokens, _TOP),
        "counts": (_EXPERTS,),
        "tokens": (capacity,),
        "tile_experts": (capacity // _BM,),
    }
    r = {
        name: torch.zeros(shape, device="cuda", dtype=torch.int32) for name, shape in shapes.items()
    }
    r["weights"] = empty("f32", tokens, _TOP)
    inside, outside = empty("bf16", capacity, up.shape[1]), empty("bf16", capacity, hidden)
    y, groups, strips = torch.empty_like(x), cdiv(tokens, 16), cdiv(hidden, 256)

    def call() -> Tensor:
        kernels.clear_counts(r)
        kernels.choose_experts(logits, r, grid=groups)
        kernels.assign_slots(r, grid=groups)
        kernels.dispatch(x, r, outside, grid=(cdiv(capacity, 8), strips))
        kernels.gated_layer(outside, up, gate, r, inside)
        kernels.plain_layer(inside, down, down, r, outside)
        kernels.combine(outside, r, y, grid=(cdiv(tokens, 4), strips))
        return y

    return Candidate(OURS, "", call)


def _route(logits: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The weights, the choices in order of expert, its inverse, and where each expert's end."""
    best, chosen = logits.topk(_TOP)
    experts, order = chosen.flatten().to(torch.uint8).sort()
    inverse = torch.empty_like(order).scatter(0, order, torch.arange(len(order), device="cuda"))
    every = torch.arange(_EXPERTS, device="cuda", dtype=torch.uint8)
    ends = torch.searchsorted(experts, every, right=True, out_int32=True)
    return best.float().softmax(-1), order, inverse, ends


def _combine(results: Tensor, weights: Tensor) -> Tensor:
    return (results.unflatten(0, weights.shape) * weights[..., None]).sum(1).to(results.dtype)


def _grouped(x: Tensor, logits: Tensor, first: Tensor, down: Tensor) -> Tensor:
    weights, order, inverse, ends = _route(logits)
    gate, up = torch._grouped_mm(x[order // _TOP], first.mT, ends).chunk(2, 1)
    results = torch._grouped_mm(functional.silu(gate) * up, down.mT, ends)
    return _combine(results[inverse], weights)


def _triton(x: Tensor, logits: Tensor, first: Tensor, down: Tensor) -> Iterator[Candidate]:
    """Routing and the sum are compiled by PyTorch. The layers gather and scatter their rows."""
    inside = empty("bf16", len(x) * _TOP, down.shape[2])
    results = empty("bf16", len(x) * _TOP, x.shape[1])
    route = compiled(_route, logits).call

    def candidate(*config: int) -> Candidate:
        def call() -> Tensor:
            weights, order, _, ends = route()
            triton_peers.expert_layer(x, first, inside, order, ends, _TOP, *config)
            triton_peers.expert_layer(inside, down, results, order, ends, 0, *config)
            return compiled(_combine, results, weights).call()

        return Candidate("Triton", "x".join(map(str, config)), call)

    return (candidate(*each) for each in [(128, 256, 8, 4), (128, 128, 4, 3), (64, 256, 4, 4)])


def _reference(x: Tensor, logits: Tensor, first: Tensor, down: Tensor) -> Tensor:
    best, chosen = logits.float().topk(_TOP)
    weights = torch.zeros(logits.shape, device="cuda").scatter(1, chosen, best.softmax(-1))
    y = torch.zeros(x.shape, device="cuda")
    for expert in range(_EXPERTS):
        gate, up = (x.float() @ first[expert].float().T).chunk(2, 1)
        y += weights[:, expert, None] * (functional.silu(gate) * up) @ down[expert].float().T
    return y


def moe(tokens: int, hidden: int, inner: int) -> Problem:
    # A token's logits all differ, so that no rule for ties matters.
    logits = (random("f32", tokens, _EXPERTS).argsort() / 16).bfloat16()
    first = random("bf16", _EXPERTS, 2 * inner, hidden, scale=hidden**-0.5)
    down = random("bf16", _EXPERTS, hidden, inner, scale=inner**-0.5)
    inputs = random("bf16", tokens, hidden), logits, first, down
    return Problem(
        6 * tokens * _TOP * hidden * inner,
        "TFLOP/s",
        lambda: _reference(*inputs),
        0.05,
        [_ours(*inputs)],
        [eager(_grouped, *inputs)],
        [compiled(_grouped, *inputs), *_triton(*inputs)],
    )


def cases() -> Iterator[Case]:
    yield case("moe bf16 top 8 of 64, 4096x2048x768", moe, 4096, 2048, 768)
