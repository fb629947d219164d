"""The routes of a Python project: a wheel, and a git URL."""

import sys

from conftest import HERE

PIP = [sys.executable, "-m", "pip", "--disable-pip-version-check"]
# These spare the tests a download and an optimised build of nanobind.
QUICKLY = [
    "--no-build-isolation",
    "--check-build-dependencies",
    "--config-settings=cmake.build-type=None",
]
PYTEST = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"]


def test_wheel(repository, reuse, outside, run):
    run(*PIP, "wheel", *QUICKLY, "--wheel-dir", "wheels", repository, **reuse)
    (wheel,) = (outside / "wheels").glob("clang_tile-*.whl")
    run(*PIP, "install", "--no-index", "--target", "from wheel", wheel)
    run(*PYTEST, HERE / "test_python.py", PYTHONPATH=outside / "from wheel")


def test_git_url(repository, reuse, outside, run):
    run(*PIP, "install", *QUICKLY, "--target", "from git", f"git+{repository.as_uri()}", **reuse)
    run(*PYTEST, HERE / "test_python.py::test_matmul", PYTHONPATH=outside / "from git")
