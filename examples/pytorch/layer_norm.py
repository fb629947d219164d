"""A layer norm of tile kernels, in a network that trains. It runs on the GPU if there is one."""

from pathlib import Path
from typing import Any

import clang_tile
import clang_tile.torch
import torch

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
SOURCE = Path(__file__).with_suffix(".cu")
PREBUILT = SOURCE.with_name("liblayer_norm.so")

# For a machine with no Clang: python -m clang_tile build layer_norm.cu -o liblayer_norm.so
if PREBUILT.exists():
    kernels = clang_tile.load(PREBUILT)
else:
    kernels = clang_tile.compile(SOURCE, target="gpu" if DEVICE == "cuda" else "cpu")


def four_rows_a_block(x: torch.Tensor, *rest: object) -> int:
    return (x.shape[0] + 3) // 4


forward_op = clang_tile.torch.operator("layer_norm::fwd", kernels.forward, grid=four_rows_a_block)
backward_op = clang_tile.torch.operator("layer_norm::bwd", kernels.backward, grid=four_rows_a_block)


class LayerNormFunction(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor, epsilon: float
    ) -> torch.Tensor:
        y = torch.empty_like(x)
        forward_op(x, weight[None], bias[None], y, epsilon)
        context.save_for_backward(x, weight)
        context.epsilon = epsilon
        return y

    @staticmethod
    def backward(context: Any, dy: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        x, weight = context.saved_tensors
        dx = torch.empty_like(x)
        dweight, dbias = x.new_zeros(1, x.shape[1]), x.new_zeros(1, x.shape[1])
        backward_op(x, weight[None], dy, dx, dweight, dbias, context.epsilon)
        return dx, dweight[0], dbias[0], None


class LayerNorm(torch.nn.LayerNorm):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        rows = x.reshape(-1, x.shape[-1])
        return LayerNormFunction.apply(rows, self.weight, self.bias, self.eps).reshape(x.shape)


def train() -> list[float]:
    """Fits a sine, and returns the loss at each step."""
    torch.manual_seed(0)
    layers = [torch.nn.Linear(1, 100), torch.nn.Tanh(), LayerNorm(100), torch.nn.Linear(100, 1)]
    model = torch.nn.Sequential(*layers).to(DEVICE)
    optimiser = torch.optim.Adam(model.parameters(), lr=0.01)
    x = torch.linspace(-3, 3, 50, device=DEVICE)[:, None]
    losses = []
    for _ in range(100):
        optimiser.zero_grad()
        loss = torch.nn.functional.mse_loss(model(x), x.sin())
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
    return losses


if __name__ == "__main__":
    first, *_, last = train()
    print(f"On {DEVICE} the loss fell from {first:.3f} to {last:.3f}")
