# Each example checks itself, and so is an execution test too.
from pathlib import Path

examples = Path(__file__).resolve().parent
lit_config.load_config(config, str(examples.parent / "test/lit.cfg.py"))
config.name = "examples"
config.suffixes = {".cu"}
config.excludes = {path.name for path in examples.iterdir() if path.is_dir()}
config.test_format = config.execution_format
config.test_source_root = str(examples)
config.test_exec_root += "/examples"
