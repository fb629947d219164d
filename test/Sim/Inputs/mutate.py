"""Removes each wait, barrier and fence in turn from PTX, and checks that the simulator notices.

mutate.py [--reasons FILE] [--prefix NAME] [--only REGEX] SUBJECT COMMAND...

SUBJECT is a PTX file, or a program built for the simulator. COMMAND runs it, and must pass as it
is. Only instructions that it executes are removed. A mutant may survive only if FILE says why:

    REDUNDANT: <regex for the instruction> | <how many may survive> | <the reason>

With --prefix NAME, lines that start with REDUNDANT-NAME count too.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

SYNCHRONISATION = re.compile(
    r"""(?<![\w.])(@!?%?\w+\s+)?
    (?P<opcode>bar\.|barrier\.|fence\.|membar\.|mbarrier\.(try|test)_wait|mbarrier\.arrive
      |cp\.async\.(bulk\.)?(wait|commit|mbarrier)|wgmma\.(fence|wait|commit)
      |tcgen05\.(fence|wait|commit)|griddepcontrol\.wait)
    [^;]*;""",
    re.VERBOSE,
)
SCHEDULES = [{"TILE_SIM_SCHEDULE": "late"}, {"TILE_SIM_SCHEDULE": "early"}]


def read_ptx(subject):
    wanted = os.environ.get("TILE_SIM_ARCH", r"\w+").encode()
    # The newlines before `.version` are kept, because the simulator counts lines.
    found = re.search(rb"\n*(//.*\n+)*\.version \S+\s+\.target %b\b[^\0]*" % wanted, subject)
    if not found:
        sys.exit("the subject holds no PTX")
    return re.sub(r"//.*", "", found[0].decode())


def removed(match):
    """What stands in for the instruction: nothing, or for a poll, success."""
    poll = re.match(r"mbarrier\.\w+_wait\S*\s+([^,]+),", match.string[match.start("opcode") :])
    return (f"mov.pred {poll[1]}, 1;" if poll else "") + "\n" * match[0].count("\n")


def finding(command, folder, ptx, settings):
    """The simulator's complaint, or how else the command failed, or None if it passed."""
    (folder / "mutant.ptx").write_text(ptx)
    environment = os.environ | settings | {"TILE_SIM_PTX": str(folder / "mutant.ptx")}
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
    if result.returncode == 0:
        return None
    if result.returncode < 0:
        sys.exit(f"the command died of signal {-result.returncode}\n{result.stderr}")
    report = re.search(r"clang-tile-sim: error: (.*)", result.stderr)
    if report and re.match("cannot read|unknown", report[1]):
        sys.exit(result.stderr)
    return report[1] if report else "wrong values"


def executed_lines(command, folder, ptx):
    coverage = folder / "coverage"
    for schedule in SCHEDULES:
        if problem := finding(
            command, folder, ptx, schedule | {"TILE_SIM_COVERAGE": str(coverage)}
        ):
            sys.exit(f"the command fails before any mutation: {problem}")
    return set(map(int, coverage.read_text().split()))


def read_reasons(options):
    text = options.reasons.read_text() if options.reasons else ""
    rule = rf"REDUNDANT(?:-{options.prefix})?: (.*?) \| (\d+) \| (.*)"
    return [[pattern, int(count), reason] for pattern, count, reason in re.findall(rule, text)]


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--reasons", type=Path)
    parser.add_argument("--prefix", default="")
    parser.add_argument("--only", default="")
    parser.add_argument("subject", type=Path)
    parser.add_argument("command", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    ptx, reasons = read_ptx(options.subject.read_bytes()), read_reasons(options)
    caught = excused = missed = 0
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        executed = executed_lines(options.command, folder, ptx)
        for match in SYNCHRONISATION.finditer(ptx):
            before, text = ptx[: match.start()], " ".join(match[0].split())
            line = before.count("\n") + 1
            if line not in executed or not re.search(options.only, text):
                continue
            mutant = before + removed(match) + ptx[match.end() :]
            findings = (finding(options.command, folder, mutant, s) for s in SCHEDULES)
            rules = (rule for rule in reasons if rule[1] and re.search(rule[0], text))
            if verdict := next(filter(None, findings), None):
                caught += 1
            elif rule := next(rules, None):
                rule[1] -= 1
                excused += 1
                verdict = f"redundant: {rule[2]}"
            else:
                missed += 1
                verdict = "SURVIVED"
            print(f"line {line}: {text[:80]} -> {verdict[:100]}", flush=True)
    print(f"{caught} caught, {excused} redundant, {missed} survived")
    sys.exit(missed > 0 or caught == 0)


if __name__ == "__main__":
    main()
