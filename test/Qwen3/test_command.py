"""The command's text and its messages."""

import json
import sys

import pytest
import tiny_model
from conftest import LIBRARY
from qwen3.__main__ import answer, parse_options
from qwen3.architecture import Refusal
from tiny_model import QWEN3


@pytest.fixture
def folder(tmp_path):
    return tiny_model.save(tmp_path / "modèle réduit", QWEN3)


@pytest.fixture
def run(folder, monkeypatch, capsys):
    def run(prompt="w1 w2 w3", *flags, **changes):
        if changes:
            (folder / "config.json").write_text(json.dumps(QWEN3 | changes))
        words = [str(folder), prompt, "--library", str(LIBRARY), "--max-tokens", "3", *flags]
        monkeypatch.setattr(sys, "argv", ["qwen3", *words])
        answer(parse_options())
        return capsys.readouterr()

    return run


def test_writes_the_likeliest_words(run):
    tokens = [1, 2, 3]
    for _ in range(3):
        tokens.append(int(tiny_model.logits(QWEN3, tokens)[-1].argmax()))
    assert run().out.split() == [f"w{token}" for token in tokens[3:]]
    assert run(eos_token_id=tokens[4]).out.split() == [f"w{tokens[3]}"]


def test_says_when_the_context_is_full(run):
    printed = run(max_position_embeddings=4)
    assert len(printed.out.split()) == 2 and "stopped at the model's context of 4" in printed.err


@pytest.mark.parametrize(
    "changes, message",
    [
        ({"model_type": "gpt2"}, "the architecture 'gpt2' is not supported"),
        ({"attention_bias": True}, "has biases"),
        ({"head_dim": 256}, "heads of 256"),
        ({"num_hidden_layers": 0}, "a size below 1"),
        ({"rope_scaling": {"rope_type": "yarn", "factor": 4.0}}, "the rotary scaling 'yarn'"),
        ({"intermediate_size": 100}, r"model-.\.safetensors: .* is \(.*104.*config.json implies"),
        ({"num_hidden_layers": 3}, "holds model.layers.2.input_layernorm.weight"),
        ({"num_hidden_layers": 1}, "model.layers.1.* has no place in the model of config.json"),
        ({"max_position_embeddings": 2}, "the prompt has 3 tokens, past the model's context of 2"),
        ({"intermediate_size": 1 << 34}, "too little memory: the weights need 13824.00 GiB"),
    ],
)
def test_bad_configuration(run, changes, message):
    with pytest.raises(Refusal, match=message):
        run(**changes)


@pytest.mark.parametrize("name", ["config.json", "tokenizer.json", "model-1.safetensors"])
def test_missing_or_cut_file(run, folder, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:-20])
    with pytest.raises(Refusal, match=f"cannot read .*{name}: "):
        run()
    (folder / name).unlink()
    with pytest.raises(Refusal, match=f"{name} is missing"):
        run()


@pytest.mark.parametrize(
    "words, message",
    [
        ([""], "the prompt is empty"),
        (["w1", "--top-k", "65"], "top-k is 65"),
        (["w1", "--temperature", "nan"], "the temperature is nan"),
    ],
)
def test_bad_option(run, words, message):
    with pytest.raises(Refusal, match=message):
        run(*words)
