from pathlib import Path

import cv2
import numpy as np

rgb_paths = [str(p) for p in sorted(Path("nyu").glob("*/rgb_*.jpg"))]


def read_pair(p):
    rgb_path = Path(p.decode("utf-8"))
    depth_path = rgb_path.parent / rgb_path.name.replace("rgb_", "sync_depth_")
    depth_path = depth_path.with_suffix(".png")
    assert depth_path.exists(), f"{depth_path} is missing"

    rgb = cv2.imread(str(rgb_path))[..., ::-1]
    depth = cv2.imread(str(depth_path), cv2.IMREAD_ANYDEPTH)
    if rgb is None or depth is None:
        raise FileNotFoundError(rgb_path)
    depth = depth.astype("float32") / 1000.0
    valid = (depth > 0.1) & (depth < 9)
    scene = int(rgb_path.parts[-2].split("_")[-1])
    return rgb[2:34, 4:44] / np.float32(255), depth[2:34, 4:44, None], valid[2:34, 4:44], scene
