"""The shipped pipelines: as they are on the pattern, and on real pictures against OpenCV and NumPy."""

import cv2
import numpy as np
import pytest
import skimage.data
import yaml
from harness import ROOT, assert_close
from stages.sweep import bilinear, greatest, least, lower_median, stored, windows
from stages.test_masks import inflated

PIPELINES = {path.stem: path for path in sorted((ROOT / "pipelines").glob("*.yaml"))}
GRAY = skimage.data.camera()[::2, ::2]


def load(name):
    return yaml.safe_load(PIPELINES[name].read_text())


def results(runner, name, inputs, outputs, frames=1):
    options = [word for key, value in inputs.items() for word in ("--input", f"{key}={runner.saved(key, value)}")]
    return runner.results(outputs, *options, frames=frames, pipeline=PIPELINES[name])


def camera_matrix(keys):
    return np.float64([[keys["fx"], 0, keys["cx"]], [0, keys["fy"], keys["cy"]], [0, 0, 1]])


def undistorted(image, keys, matrix, size):
    library = cv2.fisheye if keys.get("model") == "equidistant" else cv2
    maps = library.initUndistortRectifyMap(
        camera_matrix(keys), np.float64(keys["distortion"]), np.eye(3), matrix, size, cv2.CV_32FC1
    )
    return stored(bilinear(image, *maps), image.dtype)


def counts(values, bins):
    return np.bincount(values.ravel(), minlength=bins).astype("u4")


def test_every_pipeline_has_a_test_on_a_picture():
    assert [name for name in PIPELINES if f"test_{name}" not in globals()] == []


@pytest.mark.parametrize("name", PIPELINES)
def test_runs_as_it_is(native, name):
    native.results([], frames=2, pipeline=PIPELINES[name])
    outputs = load(name)["outputs"]
    assert native.report["frames"] == 2
    assert set(native.report["outputs"]) == set(outputs)
    for path in outputs.values() if isinstance(outputs, dict) else []:
        assert (native.folder / path).stat().st_size > 0
    if name in ("edges", "conv_relu", "detector"):
        assert [step["kind"] for step in native.report["steps"]].count("kernel") == 1


def test_color_blobs(native):
    tinted = (skimage.data.coffee() * [0.6, 0.9, 1]).astype("u1")
    got = results(native, "color_blobs", {"camera": tinted}, ["balanced", "solid", "cones"])
    means = tinted.mean((0, 1))
    assert_close(got["balanced"], stored(tinted * means[1] / means, "u1"), 1)
    hsv = cv2.cvtColor(got["balanced"], cv2.COLOR_RGB2HSV)
    red = cv2.inRange(hsv, (170, 100, 60), (255, 255, 255)) | cv2.inRange(hsv, (0, 100, 60), (15, 255, 255))
    assert_close(got["solid"][1:-1, 1:-1], cv2.medianBlur(red, 3)[1:-1, 1:-1])
    areas = cv2.connectedComponentsWithStats(got["solid"])[2][1:, cv2.CC_STAT_AREA]
    assert got["cones"][:, 4].tolist() == sorted(areas[areas >= 100], reverse=True) != []


def test_edges(native):
    photo = skimage.data.chelsea()
    got = results(native, "edges", {"camera": photo}, ["edges", "levels"])
    blur = cv2.GaussianBlur(cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY), (5, 5), 0)
    slope = abs(cv2.Sobel(blur, cv2.CV_16S, 1, 0)) + abs(cv2.Sobel(blur, cv2.CV_16S, 0, 1))
    assert_close(got["edges"], np.where(slope > 40, 255, 0).astype("u1"))
    assert_close(got["levels"], counts(blur, 256))


def test_conv_relu(native):
    field = (GRAY / 255).astype("f4")
    got = results(native, "conv_relu", {"field": field}, ["curvature", "spread"])
    conv = cv2.filter2D(field, -1, np.float32(load("conv_relu")["stages"][0]["kernel"]))
    assert_close(got["curvature"], cv2.Laplacian(np.maximum(conv, 0), -1), 2e-6)
    inside = got["curvature"][(got["curvature"] >= -0.125) & (got["curvature"] < 0.125)]
    assert_close(got["spread"], counts(((inside + np.float32(0.125)) * 1024).astype(int).clip(0, 255), 256))


def test_branches(native):
    got = results(native, "branches", {"camera": GRAY}, ["shades", "outline", "glare"])
    assert_close(got["shades"], counts(cv2.GaussianBlur(GRAY, (0, 0), 6) // 8, 32))
    clean = cv2.medianBlur(GRAY, 5)
    assert_close(
        got["outline"], stored(abs(cv2.Sobel(clean, cv2.CV_16S, 1, 0)) + abs(cv2.Sobel(clean, cv2.CV_16S, 0, 1)), "u1")
    )
    bright = cv2.threshold(GRAY, 180, 255, cv2.THRESH_BINARY)[1]
    assert_close(got["glare"], cv2.dilate(bright, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (15, 15))))


def test_heat(native):
    plate = want = GRAY.astype("f4")
    for _ in range(32):
        want = want + 0.2 * cv2.Laplacian(want, -1, borderType=cv2.BORDER_REPLICATE)
    assert_close(results(native, "heat", {"plate": plate}, ["heat"])["heat"], want, 1e-3)


def test_detector(native):
    planes = cv2.cvtColor(cv2.resize(skimage.data.coffee(), (1920, 1080)), cv2.COLOR_RGB2YUV_I420)
    nv12 = np.vstack([planes[:1080], planes[1080:].reshape(2, -1).T.reshape(540, 1920)])
    got = results(native, "detector", {"camera": nv12}, ["tensor"])["tensor"]
    small = cv2.resize(cv2.cvtColor(nv12, cv2.COLOR_YUV2RGB_NV12), (640, 360))
    boxed = np.pad(small, [(140, 140), (0, 0), (0, 0)], constant_values=114)
    assert_close(got, (boxed.transpose(2, 0, 1) / 255).astype("f4"), 1e-6)
    np.testing.assert_allclose(native.report["outputs"]["tensor"]["transform"], [[3, 0, 1], [0, 3, -419], [0, 0, 1]])


def test_raw_camera(native):
    photo = cv2.resize(skimage.data.coffee(), (1920, 1080)).astype("u2") * 257
    mosaic = photo[..., 1].copy()
    mosaic[::2, ::2], mosaic[1::2, 1::2] = photo[::2, ::2, 0], photo[1::2, 1::2, 2]
    got = results(native, "raw_camera", {"sensor": mosaic}, ["corrected", "gamma", "picture", "exposure"])
    raw = stored(mosaic * (1023 / 65535), "u2")
    assert_close(got["exposure"], counts(raw // 16, 64))
    linear = stored((raw - 64.0) * 65535 / 959, "u2")
    balanced = stored(linear * np.tile([[1.1, 1], [1, 1.05]], (540, 960)), "u2")
    rgb = cv2.cvtColor(np.pad(balanced, 2, "reflect"), cv2.COLOR_BayerBG2RGB)[2:-2, 2:-2]
    mixed = cv2.transform(rgb.astype("f4"), np.float32([[1.3, -0.2, -0.1], [-0.1, 1.2, -0.1], [0, -0.3, 1.3]]))
    assert_close(got["corrected"], stored(mixed, "u2"), 4)  # Three roundings, each of which the matrix may enlarge.
    # Near black the gamma curve is too steep for that slack, so the rest starts from the stage's own result.
    assert_close(got["gamma"], stored(255 * (np.arange(65536) / 65535) ** (1 / 2.2), "u1")[got["corrected"]], 1)
    lens = load("raw_camera")["inputs"]["sensor"]["calibration"]
    assert_close(got["picture"], undistorted(got["gamma"], lens, camera_matrix(lens), (1920, 1080)), 1)


def test_stereo_vio(native):
    pair = (cv2.cvtColor(side[:480], cv2.COLOR_RGB2GRAY) for side in skimage.data.stereo_motorcycle()[:2])
    frames = {side: cv2.resize(frame, (752, 480)) for side, frame in zip(("left", "right"), pair, strict=True)}
    inner = ["left_straight", "right_straight", "disparity"]
    got = results(native, "stereo_vio", frames, [*load("stereo_vio")["outputs"], *inner])
    for side, frame in frames.items():
        info = yaml.safe_load((ROOT / "pipelines" / "calibration" / f"{side}.yaml").read_text())
        keys = "camera_matrix", "distortion_coefficients", "rectification_matrix", "projection_matrix"
        matrices = [np.float64(info[key]["data"]).reshape(info[key]["rows"], -1) for key in keys]
        maps = cv2.initUndistortRectifyMap(*matrices, (752, 480), cv2.CV_32FC1)
        assert_close(got[f"{side}_straight"], stored(bilinear(frame, *maps), "u1"), 1)
        # CLAHE and gradients enlarge a difference of 1, so each starts from the result before it.
        level = base = got[f"{side}_0"]
        assert_close(base, cv2.createCLAHE(3, (8, 8)).apply(got[f"{side}_straight"]), 1)
        for index in 1, 2, 3:
            level = cv2.pyrDown(level)
            assert_close(got[f"{side}_{index}"], level)
        assert_close(got[f"{side}_gx"], cv2.Sobel(base, cv2.CV_16S, 1, 0))
        assert_close(got[f"{side}_gy"], cv2.Sobel(base, cv2.CV_16S, 0, 1))
        corners = cv2.cornerMinEigenVal(base, 3) * np.float32((4 * 255) ** 2)  # OpenCV scales its gradients to 1.
        assert_close(got[f"{side}_corners"], corners, 1e-5 * corners.max())
    assert_close(got["disparity.depth"], np.float32(47.85) / np.where(got["disparity"] > 0, got["disparity"], np.nan))
    assert len(got["tracks"]) > 180
    assert_close(got["tracks"][:10, :2], cv2.goodFeaturesToTrack(got["left_0"], 10, 0.01, 15)[:, 0])


def test_depth_obstacles(native):
    disparity = cv2.resize(skimage.data.stereo_motorcycle()[2], (848, 480), interpolation=cv2.INTER_NEAREST)
    scene = stored(np.where(np.isfinite(disparity), 160_000 / (disparity + 31), 0), "u2")
    frames = tuple(np.roll(scene, 2 * step, 1) for step in range(3))
    got = results(native, "depth_obstacles", {"depth": frames}, ["cloud", "heights"], frames=3)
    last = np.nan
    for frame in frames:
        steps = lower_median(np.where(frame, frame, np.nan).reshape(240, 2, 424, 2).swapaxes(1, 2).reshape(240, 424, 4))
        x = np.where((steps >= 300) & (steps <= 4000), steps / 1000, np.nan).astype("f4")
        last = np.where(abs(x - last) <= np.float32(0.05), np.float32(0.4) * x + (1 - np.float32(0.4)) * last, x)
    z = np.where(np.isnan(last), least(windows(last, 3, 3, "edge").reshape(240, 424, 9)), last)
    v, u = np.indices(z.shape)
    assert_close(got["cloud"], np.dstack([(u - 211.5) / 212.5 * z, (v - 119.5) / 212.5 * z, z]).astype("f4"), 1e-5)

    # Whole millimetres often lie on a cell's edge, so the cells are found in f32, from the stage's own points.
    right, down, ahead = got["cloud"][~np.isnan(z)].T
    column, row = np.floor(ahead / np.float32(0.05)).astype(int), np.floor((2 - right) / np.float32(0.05)).astype(int)
    inside = (column < 80) & (row >= 0) & (row < 80)
    heights = np.full((80, 80), np.nan, "f4")
    np.fmax.at(heights, (row[inside], column[inside]), np.float32(0.7) - down[inside])
    assert np.isfinite(heights).sum() > 500
    assert_close(got["heights"], heights)


def test_multi_camera(native):
    cameras = load("multi_camera")["inputs"]
    photos = skimage.data.coffee(), skimage.data.chelsea(), skimage.data.astronaut(), skimage.data.rocket()
    frames = {name: cv2.resize(photo, (1920, 1200)) for name, photo in zip(cameras, photos, strict=True)}
    batch = results(native, "multi_camera", frames, ["batch"])["batch"]
    assert len(batch) == 4
    for index, (name, frame) in enumerate(frames.items()):
        lens = cameras[name]["calibration"]
        matrix = np.array([[1, 0, -1], [0, 1, -1], [0, 0, 3]]) / 3 @ camera_matrix(lens)
        want = undistorted(frame, lens, matrix, (640, 400)).transpose(2, 0, 1) / 255
        assert_close(batch[index], want.astype("f2"), 1.2 / 255, name)
        np.testing.assert_allclose(native.report["outputs"]["batch"]["camera_matrix"][index], matrix, atol=1e-9)


def test_lidar_costmap(native):
    """A picture's dark pixels stand for obstacles, with two returns from the middle of each cell."""
    rows, columns = np.nonzero(GRAY < 12)
    scan = np.column_stack([(columns - 127.5) * 0.05, (rows - 127.5) * 0.05, rows % 3 - 0.5, rows]).repeat(2, 0)
    turned = np.float32([[0, -1, 0, 1], [1, 0, 0, 0], [0, 0, 1, 0.5], [0, 0, 0, 1]])
    got = results(native, "lidar_costmap", {"lidar": (scan[:9], scan), "pose": (np.eye(4), turned)}, ["cost"], frames=2)
    lethal, is_high = np.zeros((400, 400), "u1"), rows % 3 > 0
    lethal[72 + columns[is_high], 347 - rows[is_high]] = 254
    assert_close(got["cost"], inflated(lethal, 0.05, 0.22, 0.55))
    assert [native.report["outputs"]["cost"][key] for key in ("origin", "resolution")] == [[-10, -10], 0.05]


def test_terrain_cost(native):
    heights = (GRAY / 400).astype("f4")
    heights[::7, ::5] = heights[100:120, 30:60] = np.nan
    got = results(native, "terrain_cost", {"heights": heights}, ["cost"])["cost"]
    filled = np.where(np.isnan(heights), greatest(windows(heights, 5, 5, "edge").reshape(*heights.shape, 25)), heights)
    smooth = cv2.GaussianBlur(filled, (3, 3), 0)
    around = windows(smooth, 9, 9, "constant")
    rises = [
        around[..., 4 + dy, 4 + dx] - smooth - 0.02 for d in (1, 2, 4) for dx, dy in [(d, 0), (-d, 0), (0, d), (0, -d)]
    ]
    unknown = np.any([np.isnan(around[..., 4 - d : 5 + d : d, 4 - d : 5 + d : d]).any((2, 3)) for d in (1, 2, 4)], 0)
    want = np.where(unknown, 255, np.minimum(300 * np.maximum(rises, 0).sum(0), 254))
    assert_close(got, stored(want, "u1"), 1)
    assert_close(got == 255, unknown)


def test_motion(native):
    frames = tuple(np.roll(skimage.data.chelsea(), shift, 1) for shift in (0, 3, 3, 12))
    got = results(native, "motion", {"camera": frames}, ["moving"], frames=4)
    before, scores = np.zeros(frames[0].shape[:2], "u1"), []
    for frame in frames:
        now = cv2.GaussianBlur(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), (5, 5), 0)
        changed = cv2.threshold(cv2.absdiff(now, before), 20, 255, cv2.THRESH_BINARY)[1]
        moving = cv2.dilate(cv2.erode(changed, None), np.ones((5, 5), "u1"))
        before = now
        scores.append(moving.mean())
    assert_close(got["moving"], moving)
    np.testing.assert_allclose(np.loadtxt(native.folder / "out" / "score.csv"), scores, rtol=1e-6)
