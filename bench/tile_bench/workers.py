"""Deals the cases to processes, which compile their peers side by side and then take turns on the
GPU. A kernel that faults or hangs takes down only its own case."""

import contextlib
import multiprocessing
import os
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from multiprocessing.connection import Connection

from .result import Failure, Result

_SECONDS_A_CASE = 120
_SECONDS_TO_END = 5


@dataclass(frozen=True)
class Settings:
    pattern: re.Pattern[str]
    quick: bool
    jobs: int


def _serve(pipe: Connection, settings: Settings, number: int | None) -> None:
    """Prepares share `number` of the cases, sends all their names, then measures on request."""
    os.environ.setdefault("TORCH_CPP_LOG_LEVEL", "ERROR")
    import torch

    from . import measure
    from .cases import all_cases

    if not torch.cuda.is_available():
        pipe.send(None)
        return
    cases = {case.name: case for case in all_cases() if settings.pattern.search(case.name)}
    if number is not None:
        for case in list(cases.values())[number :: settings.jobs]:
            measure.prepare(case, settings.quick)
    pipe.send(list(cases))
    while name := pipe.recv():
        outcome = measure.measure(cases[name], settings.quick)
        usable = measure.release_gpu()
        pipe.send((outcome, usable))


class _Worker:
    def __init__(self, settings: Settings, number: int | None) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs, settings, number))
        self._process.start()
        theirs.close()

    def wait_until_ready(self) -> list[str]:
        try:
            names: list[str] | None = self._pipe.recv()
        except EOFError:
            sys.exit("benchmark: a worker ended before it was ready")
        if names is None:
            sys.exit("benchmark: PyTorch finds no GPU")
        return names

    def measure(self, name: str) -> tuple[Result | Failure, bool]:
        """The outcome, and whether this worker can go on."""
        self._pipe.send(name)
        if not self._pipe.poll(_SECONDS_A_CASE):
            return Failure(name, f"it did not end in {_SECONDS_A_CASE} seconds"), False
        try:
            outcome, usable = self._pipe.recv()
        except EOFError:
            return Failure(name, "its process crashed"), False
        return outcome, usable

    def dismiss(self) -> None:
        with contextlib.suppress(OSError):
            self._pipe.send("")

    def stop(self) -> None:
        self.dismiss()
        self._process.join(_SECONDS_TO_END)
        self._process.kill()


def _stop(workers: list[_Worker]) -> None:
    for worker in workers:
        worker.dismiss()
    for worker in workers:
        worker.stop()


def run_cases(settings: Settings) -> Iterator[Result | Failure]:
    workers = [_Worker(settings, number) for number in range(settings.jobs)]
    try:
        # No timing starts while any worker still uses the GPU.
        for worker in workers:
            names = worker.wait_until_ready()
        # An idle process still holds about 1 GiB of the GPU's memory, which the last cases need.
        _stop(workers[len(names) :])
        for index, name in enumerate(names):
            number = index % settings.jobs
            outcome, usable = workers[number].measure(name)
            yield outcome
            if index + settings.jobs >= len(names):
                workers[number].stop()
            elif not usable:
                workers[number].stop()
                workers[number] = _Worker(settings, None)
                workers[number].wait_until_ready()
    finally:
        _stop(workers)
