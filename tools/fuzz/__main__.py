"""Compares random tile programs on the CPU target and in the simulator, and shrinks failures."""

import argparse
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

from generator import FAMILY, generate
from program import Program, simplifications, source

HERE = Path(__file__).resolve().parent
SECONDS = 1200


@dataclass(frozen=True)
class Failure:
    stage: str
    message: str


def execute(*command: str | Path, seed: int = 0) -> tuple[bool, str]:
    environment = {**os.environ, "TILE_SIM_SEED": str(seed)}
    result = subprocess.run(
        ["timeout", str(SECONDS), *command],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        env=environment,
    )
    return result.returncode == 0, result.stdout


def package(name: str, what: str) -> list[str]:
    return shlex.split(subprocess.check_output(["pkg-config", what, name], text=True))


class Target:
    """The CPU, or the simulator for one architecture."""

    def __init__(self, name: str, folder: Path) -> None:
        self.name, self.file, self.binary = name, folder / f"{name}.cu", folder / name
        used = "clang-tile-cpu" if name == "cpu" else "clang-tile-sim"
        flags = package(used, "--cflags")
        clang = ["clang++-22", "-std=c++20", "-w", "-ferror-limit=0", f"-I{HERE}", *flags]
        clang += ["-fno-crash-diagnostics"]
        link = [f"{self.file}", "-x", "none", *package(used, "--libs"), "-o", f"{self.binary}"]
        if name == "cpu":
            self.steps = [[*clang, "-x", "c++", *link]]
            return
        # Clang's own steps but for ptxas, which is slow, and which the simulator does not need.
        (cuda,) = [flag.partition("=")[2] for flag in flags if flag.startswith("--cuda-path=")]
        ptx, fatbin = f"{self.binary}.ptx", f"{self.binary}.fatbin"
        clang += [f"--cuda-gpu-arch={name}"]
        image = f"--image3=kind=ptx,sm={name.removeprefix('sm_')},file={ptx}"
        self.steps = [
            [*clang, "-O1", "--cuda-device-only", "-S", f"{self.file}", "-o", ptx],
            [f"{cuda}/bin/fatbinary", "-64", "--compress=false", f"--create={fatbin}", image],
            [*clang, "--cuda-host-only", f"-Wp,-fcuda-include-gpubinary,{fatbin}", *link],
        ]

    def build(self, text: str) -> tuple[bool, str]:
        self.file.write_text(text)
        for step in self.steps:
            succeeded, log = execute(*step)
            if not succeeded:
                return False, log
        return True, ""

    def results(self, programs: Sequence[Program]) -> Iterator[tuple[Program, int | Failure]]:
        """Each program's hash, or why it has none."""
        if not programs:
            return
        text = source(programs, {})
        built, log = self.build(text)
        if built:
            yield from self.run(programs)
        elif blamed := self.blame(text, log):
            failure = {seed: Failure(f"{self.name} error", why) for seed, why in blamed.items()}
            yield from ((p, failure[p.seed]) for p in programs if p.seed in failure)
            yield from self.results([p for p in programs if p.seed not in failure])
        elif not self.build(source([replace(programs[0], body=())], {}))[0]:
            sys.exit(f"even an empty kernel does not build for {self.name}:\n{log}")
        elif len(programs) == 1:
            yield programs[0], Failure(f"{self.name} crash", log)
        else:
            yield from self.results(programs[: len(programs) // 2])
            yield from self.results(programs[len(programs) // 2 :])

    def blame(self, text: str, log: str) -> dict[int, str]:
        """The first error in each program."""
        blamed: dict[int, str] = {}
        for line, why in re.findall(rf"{self.file.name}:(\d+):\d+: error: (.*)", log):
            above = "\n".join(text.splitlines()[: int(line)])
            for seed in re.findall(r"void program(\d+)", above)[-1:]:
                blamed.setdefault(int(seed), why)
        return blamed

    def run(self, programs: Sequence[Program]) -> Iterator[tuple[Program, int | Failure]]:
        done = 0
        while done < len(programs):
            _, log = execute(self.binary, str(done), seed=programs[0].seed // FAMILY % 3)
            line = re.compile(r"^program \d+ gives (\d+)\n", re.MULTILINE)
            for found in line.findall(log):
                yield programs[done], int(found)
                done += 1
            if done < len(programs):
                yield programs[done], Failure(f"{self.name} run", line.sub("", log))
                done += 1


def failures(programs: Sequence[Program], gpu: Target, cpu: Target) -> dict[Program, Failure]:
    simulated = dict(gpu.results(programs))
    found = {p: result for p, result in simulated.items() if isinstance(result, Failure)}
    for program, result in cpu.results([p for p in programs if p not in found]):
        if isinstance(result, Failure):
            found[program] = result
        elif result != simulated[program]:
            found[program] = Failure(f"{gpu.name} value", "it differs from the CPU target's")
    return found


def shrink(program: Program, failure: Failure, gpu: Target, cpu: Target) -> Program:
    """Keeps each simplification that fails at the same stage, in one sweep."""
    tried = 0
    while candidates := list(simplifications(program))[tried:]:
        outcome = failures(candidates[:1], gpu, cpu).get(candidates[0])
        if outcome and outcome.stage == failure.stage:
            program = candidates[0]
        else:
            tried += 1
    return program


def write_checked(programs: Sequence[Program], cpu: Target, path: Path) -> None:
    """Writes a file that checks itself against the CPU target's hashes."""
    hashes = {p.seed: result for p, result in cpu.results(programs) if isinstance(result, int)}
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(source(programs, hashes))


def main() -> int:
    parser = argparse.ArgumentParser(prog="tools/fuzz", description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="that of the first program")
    parser.add_argument("--count", type=int, default=FAMILY)
    parser.add_argument(
        "--arch", default="sm_80,sm_90a,sm_100a,sm_120a", help=f"each takes {FAMILY} seeds in turn"
    )
    parser.add_argument("--out", type=Path, default=Path("build/fuzz"), help="where files are kept")
    parser.add_argument("--no-shrink", action="store_true")
    parser.add_argument("--emit", action="store_true", help="only write files for a GPU to check")
    options = parser.parse_args()
    if options.seed < 0 or options.count < 1:
        parser.error("the seed must be 0 or more, and the count 1 or more")
    architectures, failed = options.arch.split(","), 0

    with tempfile.TemporaryDirectory() as folder:
        cpu = Target("cpu", Path(folder))
        seeds = range(options.seed, options.seed + options.count)
        for family, members in groupby(seeds, lambda seed: seed // FAMILY):
            programs = [generate(seed) for seed in members]
            if options.emit:
                write_checked(programs, cpu, options.out / f"programs{programs[0].seed}.cu")
                continue
            gpu = Target(architectures[family % len(architectures)], Path(folder))
            found = failures(programs, gpu, cpu)
            failed += len(found)
            for program, failure in found.items():
                path = options.out / f"failure{program.seed}.cu"
                smaller = program if options.no_shrink else shrink(program, failure, gpu, cpu)
                write_checked([smaller], cpu, path)
                path.with_suffix(".log").write_text(failure.message)
                print(f"{path}: {failure.stage}: {failure.message.partition(chr(10))[0]}")
            passed = len(programs) - len(found)
            print(f"{gpu.name}, from seed {programs[0].seed}: {passed} of {len(programs)} agree")
            sys.stdout.flush()
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
