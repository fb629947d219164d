"""A tensor-parallel MLP of tile kernels. It uses a GPU a rank if there are enough.

    torchrun --standalone --nproc-per-node=2 tensor_parallel.py

The first weight is split by columns and the second by rows, so the forward pass needs one
all-reduce. DTensor finds that from the operators' sharding rules.
"""

import os
from pathlib import Path
from typing import Any

import clang_tile
import clang_tile.torch
import torch
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import Partial, Replicate, Shard, distribute_tensor
from torch.distributed.tensor.debug import CommDebugMode

RANKS = int(os.environ["WORLD_SIZE"])
DEVICE = "cuda" if torch.cuda.device_count() >= int(os.environ["LOCAL_WORLD_SIZE"]) else "cpu"
if DEVICE == "cuda":
    torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
kernels = clang_tile.compile(
    Path(__file__).with_suffix(".cu"), target="gpu" if DEVICE == "cuda" else "cpu"
)

# A rule lists the placements of the outputs and of the inputs under which the kernel is right.
matmul = clang_tile.torch.functional_operator(
    "mlp::matmul",
    kernels.matmul,
    outputs=lambda a, b: a.new_empty(a.shape[0], b.shape[1]),
    sharding=lambda a, b: [
        ([Replicate()], [Replicate(), Replicate()]),
        ([Shard(0)], [Shard(0), Replicate()]),
        ([Shard(1)], [Replicate(), Shard(1)]),
        ([Partial()], [Shard(1), Shard(0)]),
    ],
)
where_positive = clang_tile.torch.functional_operator(
    "mlp::where_positive",
    kernels.where_positive,
    outputs=lambda gate, x: x.new_empty(x.shape),
    sharding=lambda gate, x: [([each], [each, each]) for each in (Replicate(), Shard(0), Shard(1))],
)


def save_inputs(ctx: Any, inputs: tuple[torch.Tensor, ...], output: torch.Tensor) -> None:
    ctx.save_for_backward(*inputs)


def matmul_gradients(context: Any, dc: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    a, b = context.saved_tensors
    return matmul(dc, b.t()), matmul(a.t(), dc)


def where_positive_gradients(context: Any, dy: torch.Tensor) -> tuple[None, torch.Tensor]:
    return None, where_positive(context.saved_tensors[0], dy)


matmul.register_autograd(matmul_gradients, setup_context=save_inputs)
where_positive.register_autograd(where_positive_gradients, setup_context=save_inputs)


def mlp(x: torch.Tensor, up: torch.Tensor, down: torch.Tensor) -> Any:
    hidden = matmul(x, up)
    return matmul(where_positive(hidden, hidden), down)


def main() -> None:
    torch.distributed.init_process_group("nccl" if DEVICE == "cuda" else "gloo")
    mesh = init_device_mesh(DEVICE, (RANKS,))
    torch.manual_seed(0)
    shapes = [(50, 96), (96, 201), (201, 96)]
    whole = [torch.randn(shape).to(DEVICE).requires_grad_() for shape in shapes]
    split = [
        distribute_tensor(tensor.detach(), mesh, [placement]).requires_grad_()
        for tensor, placement in zip(whole, [Replicate(), Shard(1), Shard(0)], strict=True)
    ]

    with CommDebugMode() as traffic:
        y = mlp(*split).full_tensor()
    y.square().mean().backward()

    x, up, down = whole
    wanted = (x @ up).relu() @ down
    wanted.square().mean().backward()
    torch.testing.assert_close(y, wanted, atol=1e-3, rtol=1e-4)
    for ours, theirs in zip(split, whole, strict=True):
        torch.testing.assert_close(ours.grad.full_tensor(), theirs.grad, atol=1e-3, rtol=1e-4)
    if mesh.get_rank() == 0:
        print(
            f"{RANKS} ranks on {DEVICE} agree with PyTorch; "
            f"collectives in the forward pass: {traffic.get_total_counts()}"
        )
    # Gloo's threads abort the process if they still hold tensors when Python exits.
    torch.distributed.barrier()
    torch.distributed.destroy_process_group()


if __name__ == "__main__":
    main()
