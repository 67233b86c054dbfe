"""A mistake exits with 2, points at the bad key or value, and gives the cause and the fix."""

import cv2
import numpy as np
import pytest

GOOD = "inputs:\n  a: {format: mono8, size: 64x48}\nstages:\n  - {name: s, op: relu}\noutputs: [s]\n"


def stages(*entries, format="mono8"):
    return GOOD.replace("mono8", format).replace("{name: s, op: relu}", "\n  - ".join(f"{{{e}}}" for e in entries))


def camera(keys):
    return GOOD.replace("format: mono8, size: 64x48", keys)


def outputs(text, format="mono8"):
    return GOOD.replace("mono8", format).replace("[s]", text)


# A file with ^ where the message must point, and words that the message must hold.
MISTAKES = {
    "unknown op": (stages("name: s, op: ^gausian"), "stage 's'", "'gausian'", "'gaussian'"),
    "op of another library": (stages("name: s, op: ^gaussian_blur"), "did you mean gaussian?", "--list-stages"),
    "unquoted formula": (stages("name: s, op: expr, formula: ^max(a, 1)"), "quote it"),
    "unquoted formulas": (stages("name: s, op: expr, formula: ^[max(a, 1), a]"), "quote it"),
    "unquoted channel": (stages("name: s, op: expr, formula: a^[0] + 1"), "quote it"),
    "unquoted channels": (stages("name: s, op: expr, formula: [a^[2], a]"), "quote it"),
    "endless limit": (stages("name: s, op: relu, max: ^-inf"), "max", "leaves nothing"),
    "warp to nowhere": (stages("name: s, op: warp, inverse: true, matrix: ^[[1, 0, 0], [0, 1, 0], [0, 0, 0]]"), "row"),
    "nan gain": (stages("name: s, op: scale, factor: ^nan"), "factor", "must be a number"),
    "nan limit": (stages("name: s, op: relu, max: ^.nan"), "max", "must be a number"),
    "infinite mean": (stages("name: s, op: normalize, mean: [^-inf]"), "mean", "finite"),
    "gain past f32": (stages("name: s, op: scale, factor: ^1e39"), "factor", "f32"),
    "nan weight": (stages("name: s, op: convolve, kernel: [[1, ^nan, 1]]"), "kernel", "must be a number"),
    "unknown key": (stages("name: s, op: gaussian, size: 5, ^sigam: 2"), "stage 's'", "'sigam'", "'sigma'"),
    "repeated key": (stages("name: s, op: gaussian, sigma: 1, ^sigma: 2"), "sigma"),
    "missing key": (stages("name: s, op: threshold").replace("- ", "- ^"), "stage 's'", "value"),
    "missing op": (stages("name: s").replace("- ", "- ^"), "op"),
    "even size": (stages("name: s, op: gaussian, size: ^4"), "stage 's'", "odd"),
    "not a number": (stages("name: s, op: scale, factor: ^two"), "'two'", "number"),
    "decimal comma": (stages("name: s, op: scale, factor: ^'1,5'"), "1,5"),
    "list as size": (stages("name: s, op: resize, size: ^[32, 24]"), "size", "x"),
    "ragged kernel": (stages("name: s, op: convolve, kernel: [[1, 2, 3], ^[1, 2]]"), "kernel"),
    "missing array": (stages("name: s, op: convolve, kernel: ^none.npy"), "none.npy"),
    "reflect": (stages("name: s, op: box, size: 3, border: ^reflect"), "mirror", "symmetric"),
    "unknown word": (stages("name: s, op: resize, size: 8, method: ^nearst"), "'nearest'"),
    "unknown tensor": (stages("name: blur, op: relu", "name: s, op: relu, in: ^blru"), "'blru'", "'blur'"),
    "too few inputs": (stages("name: s, op: add, in: ^[a]"), "2 input"),
    "cycle": (stages("name: s, op: relu, in: ^t", "name: t, op: relu, in: s"), "cycle", "s <- t <- s"),
    "reserved name": (stages("name: ^width, op: relu", "name: s, op: relu"), "'width'", "reserved"),
    "repeated name": (stages("name: s, op: relu", "name: ^s, op: relu"), "'s'"),
    "iterations": (stages("name: s, op: pyr_down, iterations: ^2"), "keeps type and shape"),
    "on yuv": (stages("name: s, op: ^relu", format="nv12"), "nv12", "'color'"),
    "unknown format": (camera("format: ^rbg8, size: 64x48"), "input 'a'", "'rgb8'"),
    "odd nv12": (camera("format: nv12, size: ^63x48"), "input 'a'", "even"),
    "format and type": (camera("format: mono8, size: 64x48, type: ^f32"), "contradicts"),
    "values out of range": (camera("type: u8, values: ^[1, 300]"), "300", "u8"),
    "values with a fraction": (camera("type: i32, values: ^[1.5]"), "1.5", "i32"),
    "rgb with bgr": (
        stages("op: color, to: bgr8", "name: s, op: ^add, in: [a, color]", format="rgb8"),
        "'color'",
        "bgr8",
    ),
    "unknown colours": (stages("name: s, op: color, to: ^cielab"), "'cielab'", "bgra8, hsv8, mono16"),
    "too large": (camera("type: f32, shape: ^[65536, 65536]"), "elements"),
    "five axes": (camera("type: f32, shape: ^[2, 2, 2, 2, 2]"), "input 'a'"),
    "missing source": (camera("source: ^nowhere.png"), "nowhere.png"),
    "windows path": (camera("source: ^frames\\a.png"), "backslash"),
    "quoted windows path": (camera('source: ^"frames\\new.png"'), "backslash"),
    "windows output": (outputs("{s: ^out\\s.png}"), "backslash"),
    "home folder": (outputs("{s: ^~/s.png}"), "shell"),
    "empty path": (camera("format: mono8, size: 4, calibration: ^''"), "empty"),
    "archive": (camera("source: ^archive.npy"), "archive.npy", ".npz"),
    "above the maximum": (camera("source: ^bright.pgm"), "bright.pgm", "300", "255"),
    "long word cut at a letter": (stages(f"name: s, op: ^a{'ö' * 50}"), "öö...'"),
    "look-alike letter": (stages("name: s, op: ^r\u0435lu"), "not ASCII", "'relu'"),
    "lens without coefficients": (camera("format: mono8, size: 4, calibration: ^kalibr.yaml"), "'distortion_coeffs'"),
    "stray comma": ("{inputs: {a: {values: 1}}, outputs: [a]}^,\n", "stray"),
    "empty glob": (camera("source: ^frames/*.png"), "matches no"),
    "contradicting source": (camera("format: rgb8, size: 64x48, source: ^photo.png"), "6x4", "64x48"),
    "photo as depth": (camera("format: depth16, source: ^photo.png"), "depth"),
    "wide integers": (camera("source: ^wide.npy"), "wide.npy", "i32"),
    "complex numbers": (camera("source: ^complex.npy"), "complex.npy"),
    "cut-off raw": (camera("format: mono8, size: 4x4, source: ^clip.raw"), "20 bytes", "cut off"),
    "raw without size": (camera("source: ^clip.raw"), "'format' and 'size'"),
    "calibration size": (camera("format: mono8, size: 64x48, calibration: ^lens.yaml"), "640x480", "64x48"),
    "unknown output": (outputs("[^z]"), "'z'"),
    "unknown section": (GOOD + "^runtim: {}\n", "'runtime'"),
    "unknown back end": (GOOD + "runtime: {launch: ^grahp}\n", "'graph'"),
    "no streams": (GOOD + "runtime: {streams: ^0}\n", "streams"),
    "later version": ("version: ^2\n" + GOOD, "version"),
    "after wide letters": (stages("name: s, op: relu", "name: t, op: ^rlu").replace("\n", " # Größe\r\n"), "'relu'"),
}

# Where the line is all that is promised.
ON_A_LINE = {
    "unused stage": (stages("name: s, op: relu", "op: crop, x: 1, size: 64x48^"), "crop"),
    "mixed types": (stages("op: sobel", "name: s, op: add, in: [a, sobel]^"), "type"),
    "blur on depth": (stages("name: s, op: gaussian, size: 5^", format="depth16"), "depth"),
    "blur on bayer": (stages("name: s, op: gaussian, size: 5^", format="bayer_rggb8"), "Bayer", "'color'"),
    "resize on planar": (stages("op: planar", "name: s, op: resize, size: 8^", format="rgb8"), "planar"),
    "no calibration": (stages("name: s, op: undistort^"), "calibration"),
    "flattened camera": (
        stages(
            "op: warp, matrix: [[1e25, 0, 0], [0, 1e25, 0]], inverse: true, iterations: 8", "name: s, op: points^"
        ).replace("mono8", "depth32f, calibration: {fx: 9, fy: 9, cx: 3, cy: 2}"),
        "no inverse",
    ),
    "bad formula": (stages("name: s, op: expr, formula: 'a + sqr(a)'^"), "sqrt"),
    "unknown ending": (outputs("{s: s.tiff}^"), "s.tiff", ".png"),
    "float picture": (outputs("{s: s.png}^", format="depth32f"), "u8", ".npy"),
    "one path twice": (outputs("{a: s.npy, s: ./s.npy}^"), "another output"),
    "no-break space": (GOOD.replace("inputs:", "name: n\ninputs:\u00a0").replace("  a:", "  a:^"), "no-break"),
    "pasted fence": (f"^```yaml\n{GOOD}```\n", "```"),
    "tab": (GOOD.replace("  a:", "\ta:^"), "tab"),
}


@pytest.fixture
def user(cpu):
    cv2.imwrite(str(cpu.folder / "photo.png"), np.zeros((4, 6, 3), "u1"))
    np.save(cpu.folder / "wide.npy", np.int64([2**40]))
    np.save(cpu.folder / "complex.npy", np.complex64([1j]))
    with (cpu.folder / "archive.npy").open("wb") as file:
        np.savez(file, a=np.zeros(3))
    (cpu.folder / "bright.pgm").write_text("P2 2 1 255 7 300\n")
    (cpu.folder / "kalibr.yaml").write_text("cam0: {intrinsics: [9, 9, 2, 1], distortion_model: radtan, coeffs: [1]}")
    (cpu.folder / "clip.raw").write_bytes(bytes(20))
    (cpu.folder / "lens.yaml").write_text("width: 640\nheight: 480\nK: [9, 0, 3, 0, 9, 2, 0, 0, 1]\nD: []\n")
    return cpu


def refusal(runner, text, *options, words=()):
    (runner.folder / "p.yaml").write_bytes(text if isinstance(text, bytes) else text.replace("^", "").encode())
    done = runner.call(*options)
    assert (done.returncode, done.stdout) == (2, ""), done.stderr
    assert [word for word in words if word not in done.stderr] == [], done.stderr
    return done.stderr


@pytest.mark.parametrize("name", {**MISTAKES, **ON_A_LINE})
def test_a_mistake_in_the_file(user, name):
    text, *words = {**MISTAKES, **ON_A_LINE}[name]
    lines = text[: text.index("^")].split("\n")
    place = f"p.yaml:{len(lines)}:" + (f"{len(lines[-1]) + 1}: " if name in MISTAKES else "")
    message = refusal(user, text, words=words)
    assert message.startswith(place), message
    assert refusal(user, text, "--check") == message


def test_a_path_in_another_encoding(cpu):
    refusal(cpu, camera("source: Größe.png").encode("cp1252"), words=["p.yaml:2:", "'Gr??e.png'", "UTF-8"])


NO_PIPELINES = {
    "empty": b"",
    "comment": b"# Nothing yet\n",
    "list": b"- a\n",
    "unclosed": GOOD.replace("relu}", "relu").encode(),
    "two documents": f"{GOOD}---\n{GOOD}".encode(),
    "no outputs": GOOD.replace("outputs: [s]\n", "").encode(),
    "picture": b"\x89PNG\r\n\x1a\n" + bytes(range(256)),
    "too deep": stages("name: s, op: convolve, kernel: " + "[" * 50_000 + "]" * 50_000).encode(),
    "anchor in itself": stages("name: s, op: convolve, kernel: &k [*k]").encode(),
}


@pytest.mark.parametrize("name", NO_PIPELINES)
def test_a_file_that_is_no_pipeline(cpu, name):
    message = refusal(cpu, NO_PIPELINES[name])
    assert message.startswith("p.yaml")
    assert len(message) < 500


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--frame 3", ["--frame", "--help"]),
        ("--frames 0", ["--frames"]),
        ("--frames many", ["--frames"]),
        ("--fps 0", ["--fps"]),
        ("--fps nan", ["--fps"]),
        ("--backend cdua", ["'cuda'"]),
        ("--in-flight 0", ["in_flight"]),
        ("--set s.slope", ["STAGE.PARAM=VALUE"]),
        ("--set slope=1", ["slope"]),
        ("--set s.slpe=1", ["'slope'"]),
        ("--set s.slope=steep", ["'steep'"]),
        ("--set nothing.slope=1", ["'nothing'"]),
        ("--set runtime.stream=1", ["'streams'"]),
        ("--input camera=photo.png", ["'camera'"]),
        ("--input a=nowhere.png", ["nowhere.png"]),
        ("--output nothing=out.npy", ["'nothing'"]),
        ("--output s=one.npy --output s=two.npy", ["second path", "two.npy"]),
        ("--output a=- --output s=-", ["another output"]),
        ("--output s=run.csv --report run.csv", ["run.csv"]),
        ("--report run.json --trace ./run.json", ["run.json"]),
        ("--report run.txt", ["run.txt", ".json"]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mistake_on_the_command_line(user, options, words):
    refusal(user, GOOD, *options.split(), words=words)


@pytest.mark.parametrize("path", ["nowhere.yaml", "."])
def test_a_pipeline_file_that_cannot_be_read(cpu, path):
    done = cpu.call(pipeline=path)
    assert done.returncode == 2
    assert done.stderr.startswith(f"{path}:")


def test_an_output_that_cannot_be_written_fails_and_names_its_path(user):
    (user.folder / "p.yaml").write_text(GOOD)
    done = user.call("--output", "s=photo.png/s.npy")
    assert done.returncode in (1, 2)
    assert "photo.png/s.npy" in done.stderr
