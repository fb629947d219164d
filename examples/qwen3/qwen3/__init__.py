"""Qwen3 and Llama-style models on tile kernels. See docs/qwen3.md."""
