"""Includes, direct or not, run only the way that the tables in docs/architecture.md allow."""

import os
import re

import pytest
from harness import ROOT

PUBLIC = "runtime/include/"
CUDA = "a CUDA header"
STACK = [
    f"runtime/{name}/"
    for name in ["include", "support", "tensor", "formula", "config", "program", "stage", "plan", "run"]
]
CUDA_SHARED = ("platform/cuda/errors.hpp", "platform/cuda/shared_library.hpp", "platform/cuda/headers.hpp")
# The first entry that a file's path starts with says what it may reach, besides other libraries' headers.
MAY_REACH = {
    **{folder: tuple(STACK[: level + 1]) for level, folder in enumerate(STACK)},
    "stages/": ("stages/", *STACK[: STACK.index("runtime/plan/")]),
    "platform/builtins.cpp": ("platform/", "stages/", "runtime/"),
    "platform/cuda/codegen/": ("platform/cuda/codegen/", "runtime/"),
    "platform/cuda/compile/": ("platform/cuda/compile/", "platform/cuda/codegen/", *CUDA_SHARED, "runtime/", CUDA),
    "platform/": ("platform/", "runtime/", CUDA),
    "tools/": ("tools/", PUBLIC, "runtime/support/", "platform/io/"),
}
FOLDERS = ("platform", "runtime", "stages", "tools")
SOURCES = {
    str(path.relative_to(ROOT)): path.read_text()
    for folder in FOLDERS
    for path in (ROOT / folder).rglob("*")
    if {".cpp", ".hpp", ".cu", ".cuh"} & set(path.suffixes)
}


def resolved(path, include):
    """An include as a path in the project, as CUDA, or as None for another library's header."""
    if include.startswith("pipeline_runtime/"):
        return os.path.normpath(PUBLIC + include)
    if include.startswith(".."):
        return os.path.normpath(os.path.join(os.path.dirname(path), include))
    if include.split("/")[0] in (*FOLDERS, "tests"):
        return os.path.normpath(include)
    return CUDA if re.match(r"cuda|cub/|thrust/|npp|nvrtc|nvtx", include) else None


def forbidden_chains(start, sources):
    """Each chain of includes that leads from a file to one which it may not reach."""
    allowed = next((folders for prefix, folders in MAY_REACH.items() if start.startswith(prefix)), ())
    pending, seen, found = [[start]], {start, None}, []
    for chain in pending:
        for include in re.findall(r'^\s*#\s*include\s*["<](.*?)[">]', sources.get(chain[-1], ""), re.MULTILINE):
            if (target := resolved(chain[-1], include)) not in seen:
                seen.add(target)
                (pending if target.startswith(allowed) else found).append([*chain, target])
    return found


@pytest.mark.parametrize("folder", FOLDERS)
def test_includes_follow_the_tables(folder):
    paths = [path for path in SOURCES if path.startswith(folder)]
    assert paths
    assert [" > ".join(chain) for path in paths for chain in forbidden_chains(path, SOURCES)] == []


@pytest.mark.parametrize(
    ("path", "include"),
    [
        ("runtime/include/pipeline_runtime/a.hpp", "runtime/tensor/type.hpp"),
        ("runtime/a.cpp", "runtime/tensor/type.hpp"),
        ("runtime/stage/a.cpp", "runtime/plan/plan.hpp"),
        ("runtime/plan/a.cpp", "cuda.h"),
        ("runtime/plan/a.cpp", "../../stages/map/elementwise.hpp"),
        ("stages/map/a.cpp", "platform/io/file.hpp"),
        ("stages/map/a.cpp", "runtime/plan/limits.hpp"),
        ("platform/cpu/a.cpp", "stages/builtin_stages.hpp"),
        ("platform/cuda/codegen/a.cpp", "platform/cuda/device/driver.hpp"),
        ("platform/io/a.cpp", "tests/standin/gpu.hpp"),
        ("tools/cli/a.cpp", "runtime/plan/plan.hpp"),
    ],
)
def test_a_wrong_include_is_noticed(path, include):
    sources = {path: f"#include <vector>\n#include <{include}>\n"}
    assert forbidden_chains(path, sources) == [[path, resolved(path, include)]]


def test_an_indirect_one_is_noticed():
    chain = ["tools/cli/a.cpp", "platform/io/b.hpp", "runtime/tensor/array.hpp"]
    sources = {chain[0]: f'#include "{chain[1]}"', chain[1]: f'#include "{chain[2]}"'}
    assert forbidden_chains(chain[0], sources) == [chain]
