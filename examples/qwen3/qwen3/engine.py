"""The compiled model, of library.cu."""

import ctypes
import math
import weakref
from collections.abc import Iterable, Sequence
from ctypes import byref, c_bool, c_float, c_int, c_int64, c_uint64, c_void_p
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .architecture import MOST_TOP_K, Architecture, Refusal, Weight

_SIZES = "vocabulary", "hidden", "inner", "layers", "heads", "key_heads", "head_size"


class _Shape(ctypes.Structure):
    _fields_ = [*((name, c_int64) for name in (*_SIZES, "context")), ("epsilon", c_float)]


class _Sampling(ctypes.Structure):
    _fields_ = [("top_k", c_int), ("temperature", c_float), ("seed", c_uint64)]


def _gib(count: int) -> str:
    return f"{count / 2**30:.2f} GiB"


class Engine:
    def __init__(
        self,
        library: Path,
        model: Architecture,
        weights: Iterable[tuple[Weight, NDArray[Any] | int]],
        context: int,
        *,
        borrowed: bool = False,
        top_k: int = 1,
        temperature: float = 1,
        seed: int = 0,
    ) -> None:
        """Each weight comes with an array of bf16. If they are `borrowed`, it comes with its
        address on the device, and must stay there unchanged. The cache holds `context` tokens."""
        if not 1 <= top_k <= MOST_TOP_K:
            raise Refusal(f"top-k is {top_k}, and must be from 1 to {MOST_TOP_K}")
        if not 0 <= temperature < math.inf:
            raise Refusal(f"the temperature is {temperature}, and must be a number from 0 up")
        self._model, self._context, self._cached = model, context, 0
        self._library = ctypes.CDLL(str(library.resolve()))
        self._library.qwen3_create.restype = c_void_p
        self._handle = c_void_p(self._library.qwen3_create())
        weakref.finalize(self, self._library.qwen3_destroy, self._handle)

        self._check_memory(0 if borrowed else model.weight_bytes(), model.cache_bytes(context))
        for weight, values in weights:
            address = c_void_p(values if isinstance(values, int) else values.ctypes.data)
            extents = c_int64(weight.rows), c_int64(weight.columns)
            self._call("add_weight", weight.name.encode(), address, *extents, c_bool(borrowed))
        shape = _Shape(*(getattr(model, name) for name in _SIZES), context, model.epsilon)
        how = _Sampling(min(top_k, model.vocabulary), temperature, seed)
        self._call("start", byref(shape), model.frequencies().ctypes, byref(how))

    def _call(self, name: str, *arguments: Any) -> None:
        function = self._library[f"qwen3_{name}"]
        function.restype = ctypes.c_char_p
        if reason := function(self._handle, *arguments):
            raise Refusal(reason.decode())

    def _check_memory(self, weights: int, cache: int) -> None:
        self._call("available_bytes", byref(available := c_int64()))
        if weights + cache > available.value:
            raise Refusal(
                f"too little memory: the weights need {_gib(weights)} and a cache of "
                f"{self._context} tokens {_gib(cache)}, but the device has {_gib(available.value)}"
            )

    def feed(self, tokens: Sequence[int], start: int | None = None, stream: int = 0) -> None:
        """Queues the pass over tokens that follow the first `start` ones, by default all so far."""
        start = self._cached if start is None else start
        if not 0 <= start <= self._cached or not tokens:
            raise Refusal(f"cannot feed {len(tokens)} tokens at {start} of {self._cached}")
        if start + len(tokens) > self._context:
            raise Refusal(f"{start + len(tokens)} tokens are past the context of {self._context}")
        ids = np.array(tokens, np.int32)
        if len(unknown := ids[(ids < 0) | (ids >= self._model.vocabulary)]):
            raise Refusal(f"token {unknown[0]} is not among the model's {self._model.vocabulary}")
        self._call("feed", ids.ctypes, c_int64(len(ids)), c_int64(start), c_void_p(stream))
        self._cached = start + len(ids)

    def next_token(self) -> int:
        """Waits for the latest pass, and gives the token that it chose."""
        self._call("next_token", byref(token := c_int()))
        return token.value

    def logits(self) -> NDArray[np.float32]:
        """Waits for the latest pass, and gives the logits after its last token."""
        logits = np.empty(self._model.vocabulary, np.float32)
        self._call("logits", logits.ctypes)
        return logits
