"""Runs the C++ library's tests, which are in library/, on each back end."""

import shutil
import subprocess

import pytest
from harness import BUILD

PROGRAM = BUILD / "tests" / "library" / "library-tests"
SUITES = ["Frames*:Descriptions*", "Lists*", "Live*", "Custom*", "Enqueue*", "LargeRows*", "Guest*", "Faults*"]

pytestmark = pytest.mark.skipif(not PROGRAM.exists(), reason="these need CUDA's headers to build")


def run_program(runner, *arguments, **environment):
    environment = {
        **runner.environment,
        "TEST_BACKEND": runner.backend,
        "TEST_TMPDIR": f"{runner.folder}/",
        **environment,
    }
    done = subprocess.run(
        [PROGRAM, *arguments],
        cwd=runner.folder,
        env=environment,
        capture_output=True,
        text=True,
        timeout=1200,
        check=False,
    )
    assert done.returncode == 0, done.stdout[-6000:] + done.stderr[-3000:]
    return done.stdout


@pytest.mark.parametrize("suite", SUITES)
def test_suite(run, suite):
    assert "[       OK ]" in run_program(run, f"--gtest_filter={suite}-*Locale*")


def test_under_a_german_locale(run):
    if not shutil.which("localedef") or subprocess.call(
        ["localedef", "-ide_DE", "-fUTF-8", run.folder / "de_DE.UTF-8"]
    ):
        pytest.skip("the locales package is not installed")
    assert "[       OK ]" in run_program(run, "--gtest_filter=*Locale*", LOCPATH=str(run.folder))


def test_the_suites_above_leave_no_test_out(cpu):
    assert "Running 0 tests" in run_program(cpu, f"--gtest_filter=-{':'.join(SUITES)}")
