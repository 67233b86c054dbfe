"""A process for the peers. A bad access or a failed capture leaves CUDA or PyTorch unusable in the one that made it."""

import multiprocessing
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any


class Worker:
    """It is forked, which saves importing PyTorch again. So its owner must not have started CUDA."""

    def __init__(self) -> None:
        self.pool: ProcessPoolExecutor | None = None

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """After an exception or a crash, the next call gets a new process."""
        self.pool = self.pool or ProcessPoolExecutor(1, multiprocessing.get_context("fork"))
        try:
            return self.pool.submit(function, *arguments).result()
        except Exception:
            self.close()
            raise

    def close(self) -> None:
        if self.pool:
            self.pool.shutdown()
        self.pool = None
