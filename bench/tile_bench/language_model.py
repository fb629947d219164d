"""Transformers' models with random weights, and the engine of examples/qwen3 on the same ones."""

from collections.abc import Callable, Iterator
from typing import Any

import torch
import transformers
from qwen3.architecture import Architecture, Weight
from torch import Tensor
from torch.nn import functional

_COMMON = {"vocab_size": 151936, "num_key_value_heads": 8, "head_dim": 128, "rope_theta": 1e6}
_SHAPES = {
    "4B": (2560, 9728, 36, 32, True),
    "32B": (5120, 25600, 64, 64, False),
}
_FIELDS = (
    "hidden_size",
    "intermediate_size",
    "num_hidden_layers",
    "num_attention_heads",
    "tie_word_embeddings",
)


def qwen3_config(name: str) -> Any:
    return transformers.Qwen3Config(**_COMMON, **dict(zip(_FIELDS, _SHAPES[name], strict=True)))


class RandomModel:
    """With `hollow`, all weights lie on top of each other. That is enough to compile the model."""

    def __init__(self, config: Any, device: str, hollow: bool = False) -> None:
        self.architecture = Architecture(config)
        with torch.device("meta"):
            self.module = transformers.AutoModelForCausalLM.from_config(config).eval()
        # The engine's matrices. Transformers' parameters are views of them.
        self.weights = list(self._make_weights(device, hollow))
        state = {}
        for weight, matrix in self.weights:
            sizes = [torch.Size(shape).numel() for shape in weight.parts.values()]
            for name, part in zip(weight.parts, matrix.split(sizes), strict=True):
                state[name] = part.view(weight.parts[name])
        state.setdefault("lm_head.weight", state["model.embed_tokens.weight"])
        self.module.load_state_dict(state, assign=True)
        self.module.requires_grad_(False)
        self.module.model.rotary_emb = type(self.module.model.rotary_emb)(config).to(device)

    def _make_weights(self, device: str, hollow: bool) -> Iterator[tuple[Weight, Tensor]]:
        made: dict[object, Tensor] = {}
        for weight in self.architecture.weights():
            key = (weight.rows, weight.columns) if hollow else weight.name
            if key not in made:
                mean, spread = (1, 0.1) if "norm" in weight.name else (0, weight.columns**-0.5)
                values = torch.empty(
                    weight.rows * weight.columns, dtype=torch.bfloat16, device=device
                )
                made[key] = values.normal_(mean, spread)
            yield weight, made[key]

    def exact_logits(self, tokens: Tensor, last: int) -> Tensor:
        """The logits after each of the `last` tokens, computed in float32."""
        embedded = self.module.model.embed_tokens(tokens).float()
        with _WidenedWeights():
            out = self.module(inputs_embeds=embedded, use_cache=False, logits_to_keep=last)
        logits: Tensor = out.logits[0]
        return logits


class _WidenedWeights(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    """Converts each matrix as it is used, since all of them in float32 would not fit."""

    def __torch_function__(
        self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if function is functional.linear:
            args = args[0], args[1].float()
        return function(*args, **(kwargs or {}))
