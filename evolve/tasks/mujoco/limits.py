"""The largest bodies and model files that evoflash takes."""

MAX_PARTS = 256
MAX_DRIVEN_JOINTS = 64
