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
        if target == "cpu":
            compiler, libs, sides = "%cpu -O1", "%cpu_libs", {"cpu": ("", "")}
            runs = ["timeout 120"]
        else:
            # The macro would tie the precompiled host header to one architecture.
            compiler = f"%sim -O1 --cuda-gpu-arch={target} -U__CUDA_ARCH_LIST__"
            libs = "%sim_libs"
            sides = {
                "host": ("--cuda-host-only", "-Xarch_host"),
                target: ("--cuda-device-only", "-Xarch_device"),
            }
            runs = [f"env TILE_SIM_SEED={seed} timeout 300" for seed in range(self.seeds)]

        commands = []
        # A test's own flags may change what the headers mean.
        if not flags:
            for side, (only, forward) in sides.items():
                header = f"%build/test/precompiled.{side}.pch"
                commands.append(
                    f"test {header} -nt %root/test/Inputs/precompiled.h || {compiler} {only} -S "
                    f"-Xclang -emit-pch %root/test/Inputs/precompiled.h -o {header}"
                )
                flags += f" {forward} -Wp,-include-pch,{header}"
        program = f'"%t.{target}"'
        commands.append(f'{compiler} {flags} "%s" {libs} -o {program}')
        return commands + [f"{run} {program}" for run in runs]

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
