import numpy as np


def augment(image):
    top, left = np.random.randint(0, 9, 2)
    image = image[top : top + 32, left : left + 32]
    if np.random.rand() < 0.5:
        image = image[:, ::-1]
    return image.astype(np.float32) / 255
