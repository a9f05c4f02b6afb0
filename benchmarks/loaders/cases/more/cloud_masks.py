import numpy as np
import pandas as pd

train = pd.read_csv("sky.csv")
train["im_id"] = train["Image_Label"].apply(lambda x: x.split("_")[0])
ids = train["im_id"].drop_duplicates().tolist()


def rle_decode(mask_rle, shape):
    s = mask_rle.split()
    starts, lengths = [np.asarray(x, dtype=int) for x in (s[0:][::2], s[1:][::2])]
    starts -= 1
    ends = starts + lengths
    img = np.zeros(shape[0] * shape[1], dtype=np.uint8)
    for lo, hi in zip(starts, ends):
        img[lo:hi] = 1
    return img.reshape(shape, order="F")


def make_mask(image_name, shape=(20, 30)):
    encoded_masks = train.loc[train["im_id"] == image_name.decode(), "EncodedPixels"]
    masks = np.zeros((shape[0], shape[1], 3), dtype=np.float32)
    for idx, label in enumerate(encoded_masks.values):
        if label is not np.nan:
            masks[:, :, idx] = rle_decode(label, shape)
    return masks
