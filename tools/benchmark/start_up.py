"""How long the library takes to read, compile, allocate and warm a pipeline. As a script, it times one."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any


def load_time(pipeline: str) -> float:
    """Milliseconds, after the CUDA context is made."""
    from pipeline_runtime import Description, Pipeline, _streams

    _streams.call("cuInit", 0)
    _streams.create("cuDevicePrimaryCtxRetain", 0)
    start = time.perf_counter()
    description = Description(pipeline)
    description.set("runtime.backend", "cuda")
    with Pipeline(description):
        return (time.perf_counter() - start) * 1e3


def measure(module_folder: Path, pipeline: Path) -> dict[str, Any]:
    """Each load has a new process. The first fills the kernel cache, and the better of two more counts."""
    with tempfile.TemporaryDirectory() as cache:
        environment = {**os.environ, "PIPELINE_RUNTIME_CACHE": cache, "PYTHONPATH": str(module_folder)}
        command = [sys.executable, __file__, str(pipeline)]
        cold, *warm = (float(subprocess.check_output(command, env=environment)) for _ in range(3))
    return {"name": pipeline.stem, "empty_cache_ms": cold, "full_cache_ms": min(warm)}


if __name__ == "__main__":
    print(load_time(sys.argv[1]))
