"""The manual's examples print what it says, and the types match the module."""

import importlib.util
import re

import pytest
from harness import ROOT, blocks_of
from isolation import pr, python

MANUAL = (ROOT / "docs/python.md").read_text()
EXAMPLES = blocks_of("docs/python.md", "python")
FOR_PYTORCH = [example for example in EXAMPLES if "import torch" in example]


def assert_prints_its_comments(runner, examples, folder=ROOT):
    code = "".join(examples)
    assert python(runner, code, folder).stdout.splitlines() == re.findall(r"print\(.*\)  # (.*)", code)


def test_the_examples(native):
    assert_prints_its_comments(native, [example for example in EXAMPLES if example not in FOR_PYTORCH])


def test_the_first_releases_examples(cpu, release):
    examples = blocks_of(release / "docs/python.md", "python")
    assert_prints_its_comments(cpu, [example for example in examples if "import torch" not in example], release)


@pytest.mark.parametrize("run", ["cuda"], indirect=True)
def test_the_examples_for_pytorch(run):
    if not pytest.importorskip("torch").cuda.is_available():
        pytest.skip("this PyTorch has no CUDA")
    assert_prints_its_comments(run, EXAMPLES[:1] + FOR_PYTORCH)


def test_the_manual_names_all_that_is_public():
    members = [name for owner in (pr.Description, pr.Pipeline) for name in vars(owner) if not name.startswith("_")]
    assert [name for name in pr.__all__ + members if not re.search(rf"[`.]{name}\b", MANUAL)] == []


@pytest.mark.skipif(not importlib.util.find_spec("mypy"), reason="mypy is missing")
def test_the_stubs_match_the_module(cpu):
    code = "import sys, mypy.stubtest; sys.argv[1:] = ['pipeline_runtime._core']; sys.exit(mypy.stubtest.main())"
    assert "Success" in python(cpu, code).stdout
