import cv2
import numpy as np
import pandas as pd

DIR_TRAIN = "wheat"
df = pd.read_csv("wheat.csv")
df[["x", "y", "w", "h"]] = np.stack(df["bbox"].apply(lambda x: np.fromstring(x[1:-1], sep=",")))
image_ids = df["image_id"].unique()


def load_image_and_boxes(index):
    image_id = image_ids[index]
    records = df[df["image_id"] == image_id]

    image = cv2.imread(f"{DIR_TRAIN}/{image_id}.jpg", cv2.IMREAD_COLOR)
    image = cv2.cvtColor(image, cv2.COLOR_BGR2RGB).astype(np.float32)
    image /= 255.0

    boxes = records[["x", "y", "w", "h"]].values.copy()
    boxes[:, 2] = boxes[:, 0] + boxes[:, 2]
    boxes[:, 3] = boxes[:, 1] + boxes[:, 3]
    area = records["w"] * records["h"]
    labels = np.ones((records.shape[0],), dtype=np.int64)
    return image, {"boxes": boxes, "labels": labels, "area": area.values}
