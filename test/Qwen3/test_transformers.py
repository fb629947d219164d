"""Comparisons with Transformers, which need PyTorch. See docs/qwen3.md for how to run them."""

import ml_dtypes
import numpy as np
import pytest
import tiny_model
import torch
import transformers
from conftest import LIBRARY, load, logits_in_steps
from qwen3.architecture import Architecture
from qwen3.engine import Engine
from tile_bench.language_model import RandomModel, qwen3_config

torch.set_grad_enabled(False)


def open_model(name, dtype):
    return transformers.AutoModelForCausalLM.from_pretrained(name, dtype=dtype)


def assert_within_bf16_error(engine, module, tokens, exact):
    """Ours must be no further from the float32 logits than Transformers' own bf16 ones, or so."""
    steps = [tokens.shape[1] - len(exact) + 1] + [1] * (len(exact) - 1)
    ours = np.stack([*logits_in_steps(engine, tokens[0].tolist(), steps).values()])
    theirs = module(tokens, logits_to_keep=len(exact)).logits[0].float().cpu().numpy()
    exact = exact.cpu().numpy()
    our_error, their_error = ((x - exact).std(1) / exact.std(1) for x in (ours, theirs))
    print(f"errors: ours {our_error.mean():.4f}, Transformers' {their_error.mean():.4f}")
    assert our_error.mean() < 1.2 * their_error.mean()
    assert np.abs(ours - exact).max() < 1.5 * np.abs(theirs - exact).max()


@pytest.mark.parametrize("config", [tiny_model.QWEN3, tiny_model.LLAMA])
def test_the_reference_of_the_other_tests(tmp_path, config):
    tokens = list(range(3, 90))
    module = open_model(tiny_model.save(tmp_path, config), torch.float32)
    wanted = module(torch.tensor([tokens])).logits[0]
    np.testing.assert_allclose(tiny_model.logits(config, tokens), wanted, atol=1e-4)


@pytest.mark.parametrize("kind", ["linear", "llama3"])
def test_scaled_frequencies(kind):
    rope = {"rope_type": kind, "rope_theta": 5e5, "factor": 8.0}
    if kind == "llama3":
        rope |= {"low_freq_factor": 1.0, "high_freq_factor": 4.0}
        rope |= {"original_max_position_embeddings": 1024}
    config = transformers.LlamaConfig(rope_parameters=rope)
    wanted = transformers.models.llama.modeling_llama.LlamaRotaryEmbedding(config).inv_freq
    np.testing.assert_allclose(Architecture(config).frequencies(), wanted, rtol=1e-5)


def test_real_weights():
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    text = "The capital of France is Paris, and the river that runs through it is the Seine."
    tokens = transformers.AutoTokenizer.from_pretrained(name)(text, return_tensors="pt").input_ids
    exact = open_model(name, torch.float32)(tokens, logits_to_keep=9).logits[0]
    assert_within_bf16_error(load(name, 64), open_model(name, torch.bfloat16), tokens, exact)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
def test_4b_shape_through_prefill_and_64_steps():
    # Before anything is allocated, what is in use is the CUDA context.
    available, total = torch.cuda.mem_get_info()
    context_bytes = total - available
    model = RandomModel(qwen3_config("4B"), "cuda")
    sizes, length = model.architecture, 2300 + 64
    tokens = torch.randint(sizes.vocabulary, (1, length), device="cuda")
    exact = model.exact_logits(tokens, 65)

    weights = (
        (weight, matrix.view(torch.int16).cpu().numpy().view(ml_dtypes.bfloat16))
        for weight, matrix in model.weights
    )
    before = torch.cuda.mem_get_info()[0]
    engine = Engine(LIBRARY, sizes, weights, length)
    logits_in_steps(engine, [1, 2, 3], [2, 1])
    used = context_bytes + before - torch.cuda.mem_get_info()[0]
    extra = used - sizes.weight_bytes() - sizes.cache_bytes(length)
    print(f"beyond the weights and the cache: {extra >> 20} MiB, {context_bytes >> 20} the context")
    assert_within_bf16_error(engine, model.module, tokens, exact)
    assert extra < 1 << 30
