"""Builds a user's C++ program or plugin against the library."""

import shutil
import subprocess

import pytest
from harness import BUILD, ROOT

LIBRARY = ["-std=c++17", f"-I{ROOT}/runtime/include", f"-L{BUILD}", "-lpipeline-runtime"]
STRICT = ["-Wall", "-Wpedantic", "-Werror"]


def build(folder, source, *flags, with_cuda):
    if with_cuda and not shutil.which("nvcc"):
        pytest.skip("there is no nvcc")
    compiler = (
        ["nvcc", "-Xcompiler=-fPIC", f"-Xlinker=-rpath={BUILD}"]
        if with_cuda
        else ["c++", "-fPIC", f"-Wl,-rpath={BUILD}", *STRICT, "-xc++"]
    )
    subprocess.run([*compiler, source, *flags, *LIBRARY, "-o", "built"], cwd=folder, check=True)
    return folder / "built"
