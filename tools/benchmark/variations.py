"""Chains of the everyday kinds, with other sizes, types, channel counts and shapes."""

from chains import (
    RECTIFY_IN_COLOR,
    Chain,
    Stage,
    adaptive_threshold,
    corner_score,
    fixed,
    op,
    tilt,
    turn,
    unsharp,
    upscale,
    weights,
)


def in_turn(first: str, second: str, **window: object) -> list[Stage]:
    return [op(first, name="first", **window), op(second, name="second", **window)]


BAND_PASS = fixed(
    op("gaussian", name="fine", sigma=1),
    op("gaussian", "frame", name="coarse", sigma=3),
    op("absdiff", "fine", "coarse"),
)
LOCAL_VARIANCE = fixed(
    op("box", name="mean", size=11),
    op("multiply", "frame", "frame"),
    op("box", name="square", size=11),
    op("expr", "mean", "square", formula="square - mean * mean"),
)
SHI_TOMASI = corner_score(7, "s[0] + s[2] - sqrt((s[0]-s[2])*(s[0]-s[2]) + 4*s[1]*s[1])")
OUTLINE = fixed(
    op("dilate", size=9, shape="cross"),
    op("erode", "frame", size=9, shape="cross"),
    op("subtract", "dilate", "erode"),
)
THICK_EDGES = fixed(op("gaussian", size=9), op("sobel"), op("threshold", value=60, type="u8"), op("dilate", size=7))
NINE_POINTS = [[dx, dy, 0.2 if dx == dy == 0 else 0.1] for dy in (-1, 0, 1) for dx in (-1, 0, 1)]

VARIATIONS = [
    Chain("unsharp 9 rgba8", "rgba8", unsharp("u8", size=9)),
    Chain("unsharp sigma 2 u16", "mono16", unsharp("u16", sigma=2)),
    Chain("adaptive threshold 51 u16", "mono16", adaptive_threshold("box", 51)),
    Chain("gaussian threshold 15", "mono8", adaptive_threshold("gaussian", 15)),
    Chain("gaussian sigma 8 u8", "mono8", fixed(op("gaussian", sigma=8))),
    Chain("gaussian sigma 3 rgb8", "rgb8", fixed(op("gaussian", sigma=3))),
    Chain("box 25 rgba8", "rgba8", fixed(op("box", size=25))),
    Chain("difference of gaussians u8", "mono8", BAND_PASS),
    Chain("laplacian of gaussian f32", "f32", fixed(op("gaussian", sigma=3), op("laplacian"))),
    Chain("local variance 11 f32", "f32", LOCAL_VARIANCE),
    Chain("shi-tomasi 7", "mono8", SHI_TOMASI),
    Chain("thick edges", "mono8", THICK_EDGES),
    Chain("top hat 15", "mono8", fixed(*in_turn("erode", "dilate", size=15), op("subtract", "frame", "second"))),
    Chain("close ellipse 11", "mono8", fixed(*in_turn("dilate", "erode", size=11, shape="ellipse"))),
    Chain("open 41x3 u16", "mono16", fixed(*in_turn("erode", "dilate", size="41x3"))),
    Chain("outline cross 9", "mono8", OUTLINE),
    Chain("erode ellipse 13 rgb8", "rgb8", fixed(op("erode", size=13, shape="ellipse"))),
    Chain("convolve 7x7 u8", "mono8", fixed(op("convolve", kernel=weights(7)))),
    Chain("convolve 13x13 f32", "f32", fixed(op("convolve", kernel=weights(13)))),
    Chain("convolve 5x5 rgb8", "rgb8", fixed(op("convolve", kernel=weights(5)))),
    Chain("median 5 u16", "mono16", fixed(op("median", size=5))),
    Chain("median 5 rgb8", "rgb8", fixed(op("median", size=5))),
    Chain("median 3, laplacian f32", "f32", fixed(op("median", size=3), op("laplacian"))),
    Chain("uyvy to rgb8 pyramid level 1", "uyvy", fixed(op("color", to="rgb8"), op("pyr_down"))),
    Chain("rectify u8", "mono8", fixed(op("undistort"))),
    Chain("rectify u16", "mono16", fixed(op("undistort"))),
    Chain("rectify rgba8, zoomed out", "rgba8", fixed(op("undistort", zoom=0.6))),
    Chain("yuyv rectify", "yuyv", RECTIFY_IN_COLOR),
    Chain("nv12 to gray rectify", "nv12", fixed(op("color", to="mono8"), op("undistort"))),
    Chain("bayer16 rectify", "bayer_rggb16", fixed(op("color", to="rgb16"), op("undistort"))),
    Chain("bird's eye u8", "mono8", lambda _, h: [op("warp", matrix=tilt(h))]),
    Chain("turn by 30 degrees rgb8", "rgb8", lambda w, h: [op("warp", matrix=turn(30, w, h))]),
    Chain("turn by 80 degrees f32", "f32", lambda w, h: [op("warp", matrix=turn(80, w, h))]),
    Chain("upscale 2x cubic u8", "mono8", upscale(2, method="cubic"), 1 / 4),
    Chain("upscale 3x rgba8", "rgba8", upscale(3, method="linear"), 1 / 9),
    Chain("clahe 16x12", "mono8", fixed(op("clahe", clip=2, tiles="16x12"))),
    Chain("gray, blur, equalize", "rgb8", fixed(op("color", to="mono8"), op("gaussian", size=5), op("equalize"))),
    Chain("decimate, fill 9", "depth16", fixed(op("decimate", factor=2), op("fill_holes", size=9))),
    Chain("nine points x6", "f32", fixed(op("stencil", points=NINE_POINTS, iterations=6))),
    Chain("erode 3 x8", "mono8", fixed(op("erode", iterations=8))),
]
