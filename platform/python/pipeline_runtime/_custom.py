"""Stages of your own. The members with an underscore are what custom.hpp reads and calls."""

from __future__ import annotations

import contextlib
import dataclasses
import gc
import os
import sys
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, TypeAlias

from ._arrays import DeviceArray, as_numpy, samples_at
from ._errors import ConfigError, Error
from ._tensor import TensorFields, TensorInfo, fields_of, tensor_from

SetupFields: TypeAlias = tuple[str, list[TensorFields], dict[str, bytes], dict[str, float]]
Places: TypeAlias = list[tuple[int, int]]

KINDS = ["number", "text", "path"]


@dataclasses.dataclass(frozen=True)
class Parameter:
    """Without a default it is required. A number is live; a path is relative to the pipeline file."""

    name: str
    default: float | str | None = None
    kind: Literal["number", "text", "path"] = "number"
    help: str = ""

    @property
    def _fallback(self) -> str | None:
        return None if self.default is None else str(self.default)

    @property
    def _kind(self) -> int:
        if self.kind not in KINDS:
            raise ConfigError(f"the parameter '{self.name}' has the kind {self.kind!r}; the kinds are {KINDS}")
        return KINDS.index(self.kind)


@dataclasses.dataclass(frozen=True)
class FormulaStage:
    """A stage in the language of `expr`. It fuses with its neighbours, and runs on every back end."""

    op: str
    inputs: Sequence[str]
    """What the formula calls them."""
    formula: str | Sequence[str]
    """One for all channels, or one for each channel of the result."""
    parameters: Sequence[Parameter] = ()
    keeps_type: bool = False
    """The result has the first input's type, not float32."""
    help: str = ""

    def __post_init__(self) -> None:
        if isinstance(self.inputs, str):
            raise TypeError(f"inputs is a list of names, as in [{self.inputs!r}]")

    @property
    def _formulas(self) -> Sequence[str]:
        return [self.formula] if isinstance(self.formula, str) else self.formula


@dataclasses.dataclass(frozen=True)
class StepSetup:
    """One use of a StepStage in a pipeline file."""

    name: str
    inputs: list[TensorInfo]
    parameters: dict[str, Any]
    """Numbers, texts and paths, as they were at load."""


@dataclasses.dataclass(frozen=True)
class StepCall:
    """One frame of it. Its arrays are the pipeline's own memory, and must not be kept after the call.

    On the CPU they are NumPy's. On CUDA they have `__cuda_array_interface__`, `address`, `dtype` and `shape`.
    """

    inputs: list[Any]
    outputs: list[Any]
    numbers: dict[str, float]
    """The live parameters, as of this frame."""
    stream: int
    """On CUDA, where all of the step's work goes."""
    is_first: bool
    """Forget the frames before: they warmed the pipeline up, or it was reset."""
    tensors: Sequence[TensorInfo] = ()
    """The inputs, with the transforms and camera matrices that this frame has."""


class Loan:
    """Lives for as long as any of a call's NumPy arrays does."""


@dataclasses.dataclass(frozen=True)
class StepStage:
    """A stage that runs your code on whole tensors."""

    op: str
    results: Callable[[StepSetup], TensorInfo | Mapping[str, TensorInfo]]
    """Describes the result; or several by name, which the file writes as STAGE.NAME. Raise to refuse a setup."""
    cpu: Callable[[StepSetup], Callable[[StepCall], object]] | None = None
    cuda: Callable[[StepSetup], Callable[[StepCall], object]] | None = None
    """These make the function for each frame, as a pipeline is built. One of them may be left out."""
    inputs: int = 1
    parameters: Sequence[Parameter] = ()
    help: str = ""
    capturable: bool = False
    """The CUDA function enqueues the same work for the same call, never waits for the device, and keeps nothing from
    one frame to the next. It is then captured into the frame's graph, and called again only after a live change."""

    def _results(self, fields: SetupFields) -> list[TensorFields]:
        results = self.results(setup_from(fields))
        named = results if isinstance(results, Mapping) else {"": results}
        if not all(isinstance(tensor, TensorInfo) for tensor in named.values()):
            raise ConfigError(f"`results` must give a TensorInfo or a dict of them, and gave {results!r}")
        return [fields_of(name, tensor) for name, tensor in named.items()]

    def _make_body(self, backend: str, fields: SetupFields) -> Callable[..., None]:
        setup = setup_from(fields)
        results = [tensor_from(result) for result in self._results(fields)]
        names = [parameter.name for parameter in self.parameters if parameter.kind == "number"]
        body = getattr(self, backend)(setup)
        if not callable(body):
            raise ConfigError(f"`{backend}` must give the function to call for each frame, and gave {body!r}")

        def arrays(places: Places, tensors: list[TensorInfo], loan: Loan, are_outputs: bool) -> list[Any]:
            wrap = as_numpy if backend == "cpu" else DeviceArray
            is_writable = are_outputs or backend == "cuda"  # PyTorch refuses a read-only array on the device.
            pairs = zip(places, tensors, strict=True)
            return [wrap(samples_at(*place, tensor, is_writable=is_writable, owner=loan)) for place, tensor in pairs]

        own_memory = memory_for_a_graph() if self.capturable and backend == "cuda" else contextlib.nullcontext
        described, tensors = fields[1], setup.inputs

        def run(
            inputs: Places, outputs: Places, numbers: list[float], stream: int, is_first: bool, now: list[TensorFields]
        ) -> None:
            nonlocal described, tensors
            if now != described:
                described, tensors = now, [tensor_from(tensor) for tensor in now]
            loan = Loan()
            lent = arrays(inputs, setup.inputs, loan, False), arrays(outputs, results, loan, True)
            with own_memory():
                body(StepCall(*lent, dict(zip(names, numbers, strict=True)), stream, is_first, tensors))
            kept = weakref.ref(loan)
            del loan, lent
            if kept():
                gc.collect()  # Only garbage may be holding them.
            if kept():
                raise Error("it kept one of its arrays after the call, when their memory is reused; keep a copy")

        return run


def memory_for_a_graph() -> Callable[[], contextlib.AbstractContextManager[object]]:
    """A graph goes on using the tensors that PyTorch has freed. In a pool of their own, `empty_cache` spares them."""
    cuda = getattr(sys.modules.get("torch"), "cuda", None)
    if cuda is None or not hasattr(cuda, "use_mem_pool") or not cuda.is_initialized():
        return contextlib.nullcontext
    pool = cuda.MemPool()
    return lambda: cuda.use_mem_pool(pool)


def setup_from(fields: SetupFields) -> StepSetup:
    name, inputs, texts, numbers = fields
    parameters: dict[str, Any] = {key: os.fsdecode(text) for key, text in texts.items()}
    return StepSetup(name, [tensor_from(tensor) for tensor in inputs], parameters | numbers)
