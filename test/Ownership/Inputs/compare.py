"""Compares the compiler's verdicts on random index programs with brute force.

Usage: compare.py FIRST_SEED COUNT COMPILER [FLAG...]

Fails on a missed race, on a `data race` whose example does not race, or if under 90% of the
programs in which no race is known are proved.
"""

import collections
import contextlib
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from brute_force import Undefined, World, compile_script, find_race
from programs import HELPERS, Program

KERNELS_A_FILE = 100


def errors_by_program(programs, compiler):
    prologue = "#include <tile/tile.h>" + HELPERS
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "programs.cpp")
        source.write_text(prologue + "\n".join(p.source() for p in programs))
        flags = ["-fplugin-arg-tile-check-only", "-S", "-o", "/dev/null"]
        quiet = ["-w", "-ferror-limit=0", "-fno-caret-diagnostics"]
        result = subprocess.run(
            [*compiler, source, *flags, *quiet], capture_output=True, text=True, check=False
        )
    errors = collections.defaultdict(list)
    for line in result.stderr.splitlines():
        if found := re.search(r"cpp:(\d+):\d+: error: ((data race|cannot prove).*)", line):
            errors[programs[int(found[1]) - prologue.count("\n") - 1].name].append(found[2])
        elif "note:" not in line and "generated" not in line:
            sys.exit(result.stderr[result.stderr.index(line) :][:4000])
    assert result.returncode == (1 if errors else 0), result.stderr
    return errors


def is_real(message, run, backwards):
    """Whether the blocks that a `data race` names meet where it says."""

    def numbers(pattern, default=None):
        found = re.search(pattern, message)
        return [int(x) for x in re.findall(r"-?\d+", found[1])] if found else default

    def pair(values, default):
        return (*values, default)[:2]

    blocks = re.findall(r"block (\d+|\(.*?\))", message)
    world = World(
        run,
        pair(numbers(r"grid of ([\d x]+)"), 1),
        numbers(r"'v' of ([\d x]+)"),
        *numbers(r"\bn = (-?\d+)", [1]),
        *numbers(r"\bm = (-?\d+)", [1]),
        *numbers(r"'d' of (\d+)"),
        backwards=backwards,
    )
    for block in blocks:
        # What a block touches before it overflows counts all the same.
        with contextlib.suppress(Undefined):
            world.run_blocks([pair([int(x) for x in re.findall(r"\d+", block)], 0)])
    return tuple(numbers(r"v\[(.*?)\]")) in world.racing_elements()


def judge(program, errors):
    run = compile_script(program.script())
    if races := [message for message in errors if message.startswith("data race")]:
        doubted = [m for m in races if not any(is_real(m, run, x) for x in (False, True))]
        if not doubted:
            return "racy, shown", ""
        wrapping = compile_script(program.script(), wrapping=True)
        false = [m for m in doubted if not any(is_real(m, wrapping, x) for x in (False, True))]
        return ("FALSE RACE", false[0]) if false else ("racy once an int wraps, shown", doubted[0])
    if launch := find_race(run, program):
        return ("racy, not proved" if errors else "MISSED RACE"), launch
    return ("safe, not proved" if errors else "safe, proved"), ""


def main():
    first, count, compiler = int(sys.argv[1]), int(sys.argv[2]), sys.argv[3:]
    totals = collections.Counter()
    for start in range(first, first + count, KERNELS_A_FILE):
        programs = [Program(s) for s in range(start, min(start + KERNELS_A_FILE, first + count))]
        errors = errors_by_program(programs, compiler)
        for program in programs:
            verdict, detail = judge(program, errors[program.name])
            totals[verdict] += 1
            if verdict not in ("safe, proved", "racy, shown"):
                print(f"{verdict}: {program.name} {detail}\n  {' '.join(program.cpp)}", flush=True)
    for verdict, number in sorted(totals.items()):
        print(f"{number:6} {verdict}")
    assert not totals["MISSED RACE"] and not totals["FALSE RACE"]
    assert totals["safe, proved"] >= 9 * totals["safe, not proved"]


if __name__ == "__main__":
    main()
