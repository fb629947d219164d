import os
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
EXAMPLE = ROOT / "examples/qwen3"
sys.path += [str(EXAMPLE), str(ROOT / "bench")]
# The engine under test: examples/qwen3/library.cu, compiled for any target.
LIBRARY = Path(os.environ["QWEN3_LIBRARY"])


def load(folder, context, **options):
    from qwen3.checkpoint import Checkpoint
    from qwen3.engine import Engine

    checkpoint = Checkpoint(str(folder))
    return Engine(LIBRARY, checkpoint.architecture, checkpoint.weights(), context, **options)


def logits_in_steps(engine, tokens, steps):
    """Feeds the tokens in runs of these lengths. Gives each run's last position and its logits."""
    found, end = {}, 0
    for step in steps:
        engine.feed(tokens[end : end + step], end)
        end += step
        found[end - 1] = engine.logits()
    return found
