"""Stages written in Python, and plugins."""

import subprocess
from ctypes import c_size_t, c_void_p

import device
import numpy as np
import pytest
from harness import BUILD, ROOT, assert_close
from isolation import describe, isolated, pr

IMAGE = np.arange(15, dtype="u1").reshape(3, 5)
INPUT = "a: {format: mono8, size: 5x3}"


def same_as_input(setup):
    return setup.inputs[0]


def with_step(stage, backend="cpu", keys=""):
    description = describe(backend, INPUT, f"{{name: b, op: {stage.op}, {keys}}}", "b")
    description.add_op(stage)
    return pr.Pipeline(description)


@isolated()
def test_a_formula_fuses_and_is_live(backend):
    description = describe(backend, INPUT, "{op: gain, bias: 1}, {op: scale, factor: 3}", "scale")
    parameters = [pr.Parameter("by", 2), pr.Parameter("bias")]
    description.add_op(pr.FormulaStage("gain", ["v"], "v * by + bias", parameters, keeps_type=True))
    pipeline = pr.Pipeline(description)
    assert_close(pipeline.run(IMAGE)["scale"], 3 * (2 * IMAGE + 1))
    pipeline.set("gain.by", 4)
    assert_close(pipeline.run(IMAGE)["scale"], 3 * (4 * IMAGE + 1))
    assert [step["stages"] for step in pipeline.report()["steps"] if step["kind"] == "kernel"] == [["gain", "scale"]]


def test_a_step_with_state_parameters_and_two_results(tmp_path):
    setups = []

    def make(setup):
        setups.append(setup)
        total = np.zeros(1, "f4")

        def body(call):
            total[0] = (0 if call.is_first else total[0]) + call.inputs[0].sum()
            call.outputs[0][...] = call.inputs[0].T * call.numbers["gain"]
            call.outputs[1][...] = total

        return body

    def results(setup):
        return {"turned": pr.TensorInfo("i2", setup.inputs[0].shape[::-1]), "total": pr.TensorInfo("f4", (1,))}

    text = f"inputs: {{{INPUT}}}\nstages: [{{op: tally, model: net.bin}}]\noutputs: [tally.turned, tally.total]"
    description = pr.Description(tmp_path / "p.yaml", text=text + "\nruntime: {backend: cpu}")
    parameters = [pr.Parameter("model", kind="path"), pr.Parameter("gain", -1), pr.Parameter("mode", "a", "text")]
    description.add_op(pr.StepStage("tally", results, cpu=make, parameters=parameters))
    pipeline = pr.Pipeline(description)
    assert setups[0].parameters == {"model": str(tmp_path / "net.bin"), "gain": -1, "mode": "a"}
    assert_close(pipeline.run(IMAGE)["tally.turned"], -np.int16(IMAGE.T))
    pipeline.set("tally.gain", 3)
    result = pipeline.run(IMAGE)
    assert_close(result["tally.turned"], 3 * np.int16(IMAGE.T))
    assert result["tally.total"] == 2 * 105
    pipeline.reset()
    assert pipeline.run(IMAGE)["tally.total"] == 105


@isolated("standin", "cuda")
def test_a_step_on_cuda_gets_device_arrays_and_a_stream(backend):
    def make(setup):
        staging = c_void_p(device.pinned(IMAGE).ctypes.data)

        def body(call):
            source, target = (array.__cuda_array_interface__ for array in call.inputs + call.outputs)
            assert (target["shape"], target["typestr"], target["strides"]) == ((3, 5), "|u1", None)
            stream, size = c_void_p(call.stream), c_size_t(IMAGE.size)
            device.call("cuMemcpyDtoHAsync", staging, c_void_p(source["data"][0]), size, stream)
            device.call("cuMemcpyHtoDAsync", c_void_p(target["data"][0]), staging, size, stream)

        return body

    description = describe(backend, INPUT, "{op: flip}, {op: copy}, {op: scale, factor: 2}", "scale")
    description.add_op(pr.StepStage("copy", same_as_input, cuda=make))
    results = []
    with pr.Pipeline(description) as pipeline:
        pipeline.on_result(results.append)
        for i in range(8):
            pipeline.submit(IMAGE + i)
    assert_close(
        np.stack([result["scale"] for result in results]), np.stack([2 * (IMAGE[:, ::-1] + i) for i in range(8)])
    )


def around(backend, step, **runtime):
    description = describe(
        backend, INPUT, f"{{op: flip}}, {{op: {step.op}}}, {{op: scale, factor: 2}}", "scale", **runtime
    )
    description.add_op(step)
    return pr.Pipeline(description)


@isolated("standin", "cuda")
def test_a_capturable_step_is_called_again_only_after_a_change(backend):
    calls = []

    def body(call):
        calls.append(call.numbers["first"])
        source, target, stream = (
            c_void_p(call.inputs[0].address),
            c_void_p(call.outputs[0].address),
            c_void_p(call.stream),
        )
        device.call("cuMemcpyDtoDAsync", target, source, c_size_t(IMAGE.size), stream)
        device.call("cuMemsetD32Async", target, int(calls[-1]) * 0x01010101, c_size_t(1), stream)

    step = pr.StepStage(
        "mark", same_as_input, cuda=lambda setup: body, parameters=[pr.Parameter("first", 7)], capturable=True
    )
    with around(backend, step) as pipeline:
        at_load = len(calls)
        for first in 7, 9:
            pipeline.set("mark.first", first)
            for i in range(5):
                want = (IMAGE + i)[:, ::-1].copy()
                want[0, :4] = first
                assert_close(pipeline.run(IMAGE + i)["scale"], 2 * want)
    assert calls[at_load:] == [9]


@isolated("standin", "cuda")
def test_a_step_that_cannot_be_captured_is_called_in_each_frame(backend):
    def body(call):
        source, target, stream = (
            c_void_p(call.inputs[0].address),
            c_void_p(call.outputs[0].address),
            c_void_p(call.stream),
        )
        device.call("cuMemcpyDtoDAsync", target, source, c_size_t(IMAGE.size), stream)
        device.call("cuStreamSynchronize", stream)

    with around(backend, pr.StepStage("waits", same_as_input, cuda=lambda setup: body, capturable=True)) as pipeline:
        for i in range(4):
            assert_close(pipeline.run(IMAGE + i)["scale"], 2 * (IMAGE + i)[:, ::-1])


@isolated("standin", "cuda")
def test_a_step_with_only_a_cpu_body_runs_between_two_copies(backend):
    step = pr.StepStage(
        "more", same_as_input, cpu=lambda setup: lambda call: np.add(call.inputs[0], 1, out=call.outputs[0])
    )
    for launch in "graph", "streams":
        results = []
        with around(backend, step, launch=launch) as pipeline:
            pipeline.on_result(results.append)
            for i in range(8):
                pipeline.submit(IMAGE + i)
            assert pipeline.report()["backend"] == "cuda"
        assert_close(
            np.stack([each["scale"] for each in results]), np.stack([2 * (IMAGE[:, ::-1] + i + 1) for i in range(8)])
        )


def test_an_exception_in_a_step_names_stage_and_line():
    def body(call):
        call.outputs[0][...] = 1 // (14 - int(call.inputs[0][2, 4]))

    pipeline = with_step(pr.StepStage("divide", same_as_input, cpu=lambda setup: body))
    for frame in IMAGE, 0 * IMAGE:
        with pytest.raises(pr.Error, match=r"stage 'b': ZeroDivisionError: .*test_python_custom.py:\d+"):
            pipeline.run(frame)


def test_a_step_that_keeps_an_array_is_told_to_copy_it():
    kept = []

    def leave_garbage(call):
        cycle = [call]
        cycle.append(cycle)
        call.outputs[0][...] = call.inputs[0]

    assert_close(with_step(pr.StepStage("mine", same_as_input, lambda _: leave_garbage)).run(IMAGE)["b"], IMAGE)
    with pytest.raises(pr.Error, match="stage 'b': it kept one of its arrays"):
        with_step(pr.StepStage("mine", same_as_input, lambda _: lambda call: kept.append(call.inputs[0][1:])))


def refuse(setup):
    raise pr.ConfigError("give it a colour image")


@pytest.mark.parametrize(
    ("stage", "message"),
    [
        (pr.StepStage("mine", refuse, cpu=print), r"pipeline.yaml:2:\d+: stage 'b': give it a colour image"),
        (pr.StepStage("mine", lambda setup: None, cpu=print), "must give a TensorInfo"),
        (pr.StepStage("mine", same_as_input, cpu=lambda setup: None), "must give the function"),
        (pr.StepStage("mine", same_as_input, cuda=print), "no CPU body"),
        (pr.StepStage("mine", same_as_input, cpu=lambda setup: lambda call: call.inputs[0].fill(1)), "read-only"),
        (pr.StepStage("relu", same_as_input, cpu=print), "taken"),
        (pr.FormulaStage("mine", ["v"], "v +"), "stage 'b'"),
        (pr.FormulaStage("mine", ["v"], "v", [pr.Parameter("k", kind="list")]), "the kinds are"),
    ],
)
def test_a_wrong_declaration_is_refused(stage, message):
    with pytest.raises(pr.Error, match=message):
        with_step(stage)


def test_a_plugin_adds_ops(tmp_path):
    (tmp_path / "plugin.cpp").write_text("""
        #include <pipeline_runtime/custom.hpp>
        void pipeline_runtime_plugin(pipeline_runtime::CustomStages& stages) {
          stages.add(pipeline_runtime::FormulaStage{"square", "", {"v"}, {}, {"v * v"}});
        }
    """)
    flags = ["-std=c++17", "-shared", "-fPIC", f"-I{ROOT}/runtime/include", f"-L{BUILD}", "-lpipeline-runtime"]
    subprocess.run(["c++", "plugin.cpp", "-o", "plugin.so", *flags], cwd=tmp_path, check=True)
    description = describe("cpu", INPUT, "{op: square}, {op: half}", "half")
    description.add_op(pr.FormulaStage("half", ["v"], "v / 2"))
    description.load_plugin(tmp_path / "plugin.so")
    assert_close(pr.Pipeline(description).run(IMAGE)["half"], np.float32(IMAGE) ** 2 / 2)
    with pytest.raises(pr.ConfigError, match="absent.so"):
        description.load_plugin(tmp_path / "absent.so")


@isolated()
def test_a_step_sees_the_transform_of_its_own_frame(backend):
    lefts = []

    def body(setup):
        return lambda call: lefts.append(call.tensors[0].transform[0][2])

    description = describe(backend, INPUT, "{op: crop, x: 1, size: 2}, {name: b, op: look}", "b")
    description.add_op(pr.StepStage("look", same_as_input, body, body))
    pipeline = pr.Pipeline(description)
    pipeline.submit(IMAGE)
    pipeline.set("crop.x", 3)
    pipeline.submit(IMAGE)
    pipeline.wait()
    pipeline.wait()
    assert lefts[-2:] == [1, 3]
