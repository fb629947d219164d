"""The command line: `python -m clang_tile`."""

import argparse
import sys

from ._compiler import PACKAGES, PREFIX, CompileError, build


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m clang_tile")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("prefix", help="print the toolchain's folder, for CMAKE_PREFIX_PATH")
    builder = commands.add_parser("build", help="build a library for clang_tile.load")
    builder.add_argument("source")
    builder.add_argument("kernels", nargs="*", metavar="NAME[=EXPRESSION]")
    builder.add_argument("-o", "--output", required=True)
    builder.add_argument("--target", choices=PACKAGES, default="gpu")
    builder.add_argument("--architecture", action="append", help="by default, this machine's")
    builder.add_argument("--option", action="append", default=[], help="a flag for Clang")
    arguments = parser.parse_args()

    if arguments.command == "prefix":
        print(PREFIX)
        return
    pairs = (kernel.partition("=") for kernel in arguments.kernels)
    try:
        build(
            arguments.source,
            arguments.output,
            {name: expression or name for name, _, expression in pairs},
            target=arguments.target,
            architectures=arguments.architecture,
            options=arguments.option,
        )
    except (CompileError, OSError, ValueError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
