"""Writes a made-up detector, a video and a bag into the working directory, for trying an installed package."""

import shlex
import subprocess
from pathlib import Path

import numpy as np
from bags import image, write_mcap
from models import save_yolo

save_yolo(Path())
write_mcap(
    "drive.mcap", [("/image_raw", ms, image(ms, np.full((360, 640, 3), ms, "u1"), "rgb8")) for ms in (0, 50, 100)]
)
command = "ffmpeg -v error -f lavfi -i testsrc=size=640x360 -frames:v 3 -pix_fmt yuv420p drive.mp4"
subprocess.run(shlex.split(command), check=True)
