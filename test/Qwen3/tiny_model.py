"""Small models with random weights, and their logits by the definition, in NumPy."""

import json

import ml_dtypes
import numpy as np
from safetensors.numpy import save_file
from tokenizers import Tokenizer, models, pre_tokenizers

QWEN3 = {
    "model_type": "qwen3",
    "vocab_size": 200,
    "hidden_size": 72,
    "intermediate_size": 104,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 32,
    "max_position_embeddings": 4096,
    "rms_norm_eps": 1e-6,
    "rope_theta": 500.0,
    "tie_word_embeddings": False,
    "eos_token_id": None,
}
# More queries to a head of keys than a tile holds, and rows that are not whole vectors.
LLAMA = QWEN3 | {
    "model_type": "llama",
    "vocab_size": 4500,
    "hidden_size": 90,
    "intermediate_size": 1100,
    "num_attention_heads": 9,
    "num_key_value_heads": 1,
    "head_dim": 10,
    "tie_word_embeddings": True,
}


def random_weights(config):
    rng = np.random.default_rng(0)
    hidden, inner, size = config["hidden_size"], config["intermediate_size"], config["head_dim"]
    queries, keys = config["num_attention_heads"] * size, config["num_key_value_heads"] * size
    layer = {
        "input_layernorm": (hidden,),
        "self_attn.q_proj": (queries, hidden),
        "self_attn.k_proj": (keys, hidden),
        "self_attn.v_proj": (keys, hidden),
        "self_attn.o_proj": (hidden, queries),
        "post_attention_layernorm": (hidden,),
        "mlp.gate_proj": (inner, hidden),
        "mlp.up_proj": (inner, hidden),
        "mlp.down_proj": (hidden, inner),
    }
    if config["model_type"] == "qwen3":
        layer |= {"self_attn.q_norm": (size,), "self_attn.k_norm": (size,)}
    shapes = {"model.embed_tokens": (config["vocab_size"], hidden), "model.norm": (hidden,)}
    if not config["tie_word_embeddings"]:
        shapes["lm_head"] = shapes["model.embed_tokens"]
    for i in range(config["num_hidden_layers"]):
        shapes |= {f"model.layers.{i}.{name}": shape for name, shape in layer.items()}
    return {
        f"{name}.weight": rng.normal(
            *((1, 0.3) if len(shape) == 1 else (0, shape[1] ** -0.5)), shape
        ).astype(ml_dtypes.bfloat16)
        for name, shape in shapes.items()
    }


def save(folder, config):
    """Writes the model in two shards, with a tokenizer whose words are w0, w1 and so on."""
    folder.mkdir(exist_ok=True)
    (folder / "config.json").write_text(json.dumps(config))
    weights = random_weights(config)
    files = {name: f"model-{i % 2}.safetensors" for i, name in enumerate(weights)}
    (folder / "model.safetensors.index.json").write_text(
        json.dumps({"metadata": {}, "weight_map": files})
    )
    for file in set(files.values()):
        save_file({k: v for k, v in weights.items() if files[k] == file}, folder / file)
    words = {f"w{i}": i for i in range(config["vocab_size"])}
    tokenizer = Tokenizer(models.WordLevel(words, "w0"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "tokenizer_config.json").write_text('{"tokenizer_class": "PreTrainedTokenizerFast"}')
    return folder


def logits(config, tokens):
    """Those after each token, in float32."""
    weights = {k[:-7]: v.astype(np.float32) for k, v in random_weights(config).items()}
    count, size = len(tokens), config["head_dim"]
    group = config["num_attention_heads"] // config["num_key_value_heads"]
    angles = np.outer(range(count), config["rope_theta"] ** -(np.arange(0, size, 2) / size))

    def norm(x, name):
        if name not in weights:
            return x
        return x / np.sqrt((x * x).mean(-1, keepdims=True) + config["rms_norm_eps"]) * weights[name]

    def heads(x, name):
        return (x @ weights[name].T).reshape(count, -1, size).swapaxes(0, 1)

    def rotate(x):
        turned = (x[..., : size // 2] + 1j * x[..., size // 2 :]) * np.exp(1j * angles)
        return np.concatenate([turned.real, turned.imag], -1, dtype=np.float32)

    x = weights["model.embed_tokens"][tokens]
    for layer in (f"model.layers.{i}" for i in range(config["num_hidden_layers"])):
        y, attention = norm(x, f"{layer}.input_layernorm"), f"{layer}.self_attn"
        q, k = (
            rotate(norm(heads(y, f"{attention}.{c}_proj"), f"{attention}.{c}_norm")) for c in "qk"
        )
        scores = np.tril(np.exp(q @ k.repeat(group, 0).mT / size**0.5))
        mixed = scores @ heads(y, f"{attention}.v_proj").repeat(group, 0)
        mixed = (mixed / scores.sum(-1, keepdims=True)).swapaxes(0, 1).reshape(count, -1)
        x = x + mixed @ weights[f"{attention}.o_proj"].T
        y = norm(x, f"{layer}.post_attention_layernorm")
        gate, up = (y @ weights[f"{layer}.mlp.{name}_proj"].T for name in ("gate", "up"))
        x = x + (gate / (1 + np.exp(-gate)) * up) @ weights[f"{layer}.mlp.down_proj"].T
    return norm(x, "model.norm") @ weights.get("lm_head", weights["model.embed_tokens"]).T
