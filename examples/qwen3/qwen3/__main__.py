"""Streams a Qwen3 or Llama-style model's answer to a prompt."""

import argparse
import os
import sys
from pathlib import Path
from typing import Any

# Transformers would say that PyTorch is missing, which nothing here needs.
os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")

import numpy as np
import transformers

from .architecture import MOST_TOP_K, Refusal
from .checkpoint import Checkpoint
from .engine import Engine


def positive(text: str) -> int:
    if not 1 <= (number := int(text)) < 2**31:
        raise ValueError
    return number


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="qwen3", description=__doc__)
    add = parser.add_argument
    add("model", help="a folder, or a name on the Hugging Face Hub")
    add("prompt", help="the text, or - to read it from standard input")
    add("--raw", action="store_true", help="continue the text, without the chat template")
    add("--max-tokens", type=positive, default=512, metavar="N", help="to write (%(default)s)")
    add("--top-k", type=int, default=1, metavar="K", help=f"1, which is greedy, to {MOST_TOP_K}")
    add("--temperature", type=float, default=1.0, metavar="T", help="(%(default)s)")
    add("--seed", type=int, default=0, metavar="N", help="(%(default)s)")
    add("--library", type=Path, required=True, metavar="FILE", help="library.cu, compiled")
    return parser.parse_args()


def encode(tokenizer: Any, text: str, raw: bool) -> list[int]:
    if raw or not tokenizer.chat_template:
        return list(tokenizer.encode(text))
    chat = [{"role": "user", "content": text}]
    return list(tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_dict=False))


def answer(options: argparse.Namespace) -> None:
    if not options.library.is_file():
        raise Refusal(f"{options.library} is missing")
    text = sys.stdin.buffer.read() if options.prompt == "-" else os.fsencode(options.prompt)
    checkpoint = Checkpoint(options.model)
    model, tokenizer = checkpoint.architecture, checkpoint.tokenizer()
    tokens = encode(tokenizer, text.decode("utf-8-sig", "replace"), options.raw)
    if not tokens:
        raise Refusal("the prompt is empty")
    if len(tokens) > model.context:
        raise Refusal(
            f"the prompt has {len(tokens)} tokens, past the model's context of {model.context}"
        )
    # The last token that is written is never fed.
    count = min(options.max_tokens, model.context - len(tokens) + 1)
    stop = checkpoint.stop_tokens() | {tokenizer.eos_token_id}
    engine = Engine(
        options.library,
        model,
        checkpoint.weights(),
        len(tokens) + count - 1,
        top_k=options.top_k,
        temperature=options.temperature,
        seed=options.seed,
    )

    streamer = transformers.TextStreamer(tokenizer, skip_special_tokens=True)
    for _ in range(count):
        engine.feed(tokens)
        tokens = [engine.next_token()]
        if tokens[0] in stop:
            break
        streamer.put(np.array(tokens))
    streamer.end()
    if tokens[0] not in stop and count < options.max_tokens:
        print(f"qwen3: stopped at the model's context of {model.context} tokens", file=sys.stderr)


if __name__ == "__main__":
    try:
        answer(parse_options())
    except Refusal as refusal:
        sys.exit(f"qwen3: {refusal}")
