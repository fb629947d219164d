"""The lit format of programs that check themselves: each is built and run for every target."""

import re
from pathlib import Path

import lit.formats
import lit.Test
import lit.TestRunner


def directive(source, name):
    """The rest of the comment `// NAME: ...`, or None."""
    found = re.search(rf"^// {name}:(.*)$", source, re.MULTILINE)
    return found and found[1].strip()


class ExecutionTest(lit.formats.ShTest):
    def __init__(self, targets, seeds):
        super().__init__()
        self.targets, self.seeds = targets, seeds

    def commands(self, target, flags):
        program = f'"%t.{target}"'
        if target == "cpu":
            return [f'%cpu -O1 {flags} "%s" %cpu_libs -o {program}', f"timeout 120 {program}"]
        build = f'%sim --cuda-gpu-arch={target} -O1 {flags} "%s" %sim_libs -o {program}'
        runs = [f"env TILE_SIM_SEED={seed} timeout 300 {program}" for seed in range(self.seeds)]
        return [build, *runs]

    def execute(self, test, config):
        source = Path(test.getSourcePath()).read_text()
        wanted = (directive(source, "TARGETS") or "cpu sim").split()
        flags = directive(source, "FLAGS") or ""
        commands = [
            command
            for target in self.targets
            if target in wanted or (target != "cpu" and "sim" in wanted)
            for command in self.commands(target, flags)
        ]
        if not commands:
            return lit.Test.Result(lit.Test.UNSUPPORTED, "none of its targets is being tested")
        return lit.TestRunner.executeShTest(test, config, False, preamble_commands=commands)
