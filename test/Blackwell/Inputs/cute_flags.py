"""Prints the flags for a host program that uses CuTe and the compiler's own code."""

import shutil
import subprocess
import sysconfig
from pathlib import Path

cute = Path(sysconfig.get_path("purelib")) / "cutlass_library/source/include"
cuda = Path(shutil.which("ptxas")).parent.parent / "include"
llvm = Path(subprocess.check_output(["llvm-config", "--prefix"], text=True).strip())
for folder in (cute, cuda, cuda / "cccl", llvm / "include"):
    print(f'-isystem "{folder}"')
print(f'-L"{llvm}/lib"')
