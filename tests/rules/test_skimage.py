"""scikit-image, beyond the `uses` of its rules: noise, transforms as objects, and the options of resizing."""

import os

import numpy as np
import pytest
from helpers import agrees_on, generate

from np2tf.checking.replay import replay
from np2tf.errors import ConversionError
from np2tf.signature import Spec

skimage = pytest.importorskip("skimage")
transform = skimage.transform

RANDOM = np.random.default_rng(0)
PHOTO = (RANDOM.random((33, 41, 3)) * np.linspace(60, 250, 41)[:, None] + 5).astype(np.uint8)
SQUARE = np.array([[0, 0], [0, 30], [40, 30], [40, 0]])
SHEAR = transform.AffineTransform(shear=0.2, translation=(1.3, -2.4))


def agrees(function, *sample, specs=None):
    replay(function, [sample], specs=specs, runs=2, with_xla=False, with_batches=False)


def test_every_kind_of_noise_is_replayed():
    def noisy(image, signed):
        modes = ["gaussian", "speckle", "localvar", "poisson", "salt", "pepper", "s&p"]
        noise = skimage.util.random_noise
        return [noise(image, mode) for mode in modes], noise(signed, "s&p", amount=0.4), noise(signed, "poisson")

    agrees(noisy, PHOTO[:6, :7], RANDOM.uniform(-1, 1, (5, 6)).astype(np.float32))


@pytest.mark.parametrize("size", [(33, 41, 3), (None, None, 3)])
def test_resizing(size):
    def resized(image):
        return (
            transform.resize(image, (20, 50), mode="constant", preserve_range=True),
            transform.resize(image[..., 0] > 99, (12, 14)),
            transform.resize(image.astype(np.float32), (16, 16), order=0),
            transform.rescale(image[..., 1], 0.4, order=3, mode="edge"),
        )

    agrees(resized, PHOTO, specs=[Spec(PHOTO.dtype, size)])


def test_an_enlargement_that_is_drawn_is_not_smoothed():
    agrees(lambda image: transform.rescale(image, np.random.uniform(1, 1.3), channel_axis=2), PHOTO)


def test_transforms_are_captured_added_and_estimated():
    def warped(image):
        corners = SQUARE + np.random.uniform(-4, 4, (4, 2))
        projection, similarity = transform.ProjectiveTransform(), transform.SimilarityTransform()
        projection.estimate(SQUARE, corners)
        similarity.estimate(SQUARE, corners)
        return (
            transform.warp(image, projection, output_shape=(20, 24), order=1, mode="edge"),
            transform.warp(image, (SHEAR + similarity).inverse, order=0, preserve_range=True),
            transform.warp(image, similarity.params, order=3, mode="reflect"),
            transform.rotate(image, np.random.uniform(-30, 30), cval=1),
        )

    agrees(warped, PHOTO)


def test_edges_thresholds_and_patches():
    def measured(image):
        filters, grey = skimage.filters, image[..., 0]
        return (
            *(each(grey) for each in (filters.laplace, filters.roberts, filters.threshold_mean)),
            *(each(grey) for each in (filters.sobel_h, filters.prewitt_v, skimage.morphology.white_tophat)),
            skimage.morphology.black_tophat(grey > 99),
            transform.pyramid_reduce(image, channel_axis=-1),
            filters.difference_of_gaussians(image, 1, channel_axis=-1),
            *(filters.threshold_local(grey, 5, method, 2) for method in ("gaussian", "mean", "median")),
            skimage.util.view_as_blocks(grey[:, 1:], (11, 8)),
            skimage.util.view_as_windows(image, (8, 8, 3), step=7),
        )

    agrees_on(measured, [(PHOTO,)], batch=False)


@pytest.mark.filterwarnings("ignore:Parameter `min_size`")
def test_regions():
    def found(image, centre):
        mask, regions = image[..., 0] > 90, skimage.measure.regionprops(image[..., 0] // 99 * 3)
        return (
            skimage.measure.label(mask),
            *skimage.measure.label(image[..., 0] // 60, 1, return_num=True),
            np.array([(each.label, *each.bbox, each.area, *each.centroid) for each in regions]),
            skimage.morphology.erosion(image[..., 0], skimage.morphology.disk(centre[0] % 2 + 1)),
            skimage.morphology.dilation(image[..., 0], np.ones((centre[1] % 2 + 1, 3))),
            skimage.morphology.remove_small_objects(mask, 3),
            skimage.segmentation.find_boundaries(image[..., 1] // 99, mode="inner"),
            *skimage.draw.disk(centre, 5, shape=mask.shape),
            *skimage.draw.ellipse(centre[0] + 0.3, 2, 4.5, 3),
        )

    agrees_on(found, [(PHOTO, np.array([3, 38]))], batch=False)


def test_adaptive_equalisation():
    def equalised(image):
        equalise = skimage.exposure.equalize_adapthist
        return equalise(image[..., 0], (16, 20), clip_limit=0.03), equalise(image)

    agrees(equalised, PHOTO)


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda x: SHEAR.estimate(SQUARE[:3], x[:3, 0, :2]), "outlives the call"),
        (lambda x: transform.AffineTransform().estimate(SQUARE, x[:4, 0, :2]), "other number of points"),
        (lambda x: skimage.filters.unsharp_mask(x, channel_axis=-1), "channel_axis"),
        (lambda x: skimage.filters.gaussian(x, multichannel=True), "multichannel"),
    ],
)
def test_what_cannot_be_matched_is_refused(function, reason):
    with pytest.raises(ConversionError, match=reason):
        generate(function, PHOTO)


@pytest.mark.parametrize("dtype", [np.float32] + [np.uint8] * bool(os.environ.get("NP2TF_EXAMPLES")))
def test_histograms_and_the_rarer_colour_spaces(dtype):
    def measured(image):
        color, exposure, grey = skimage.color, skimage.exposure, image[..., 0]
        luv, lch = color.rgb2luv(image), color.lab2lch(color.rgb2lab(image))
        return (
            *(exposure.histogram(grey, 16, source) for source in ("image", "dtype")),
            exposure.histogram((grey * 0.5 - 40).astype(np.int8)),
            exposure.cumulative_distribution(grey),
            *(exposure.is_low_contrast(x, share) for x in (image, grey) for share in (0.05, 0.5)),
            *(luv, color.luv2rgb(luv), lch[..., :2], color.lch2lab(lch)),
            color.convert_colorspace(image, "RGB CIE", "YPbPr"),
        )

    agrees(measured, PHOTO if dtype is np.uint8 else (PHOTO / 255).astype(dtype))


def drawing():
    """Flat parts and straight edges, where ties decide."""
    image = np.zeros((33, 41), np.uint8)
    image[5:20, 6:22], image[12:28, 16:35] = 255, 90
    image[np.add(*np.ogrid[:33, :41]) > 55] = 170
    return image


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_features(dtype):
    def described(grey):
        feature, white = skimage.feature, 255 if dtype is np.uint8 else 1
        return (
            feature.canny(grey),
            feature.canny(grey, 0.6, 0.05 * white, 0.4 * white, grey < 0.9 * white, mode="nearest"),
            feature.canny(grey, 0, 0, 0.9, use_quantiles=True, mode="reflect"),
            feature.hog(grey, 8, (5, 4), (2, 3), feature_vector=False),
            feature.hog(np.stack([grey, grey[::-1]]), 7, block_norm="L1-sqrt", transform_sqrt=True, channel_axis=0),
            feature.local_binary_pattern((grey * (255 // white)).astype(np.uint8), 6, 1.5),
            skimage.filters.threshold_sauvola(grey, (3, 7)),
        )

    images = [image if dtype is np.uint8 else (image / 255).astype(dtype) for image in (drawing(), PHOTO[..., 0])]
    agrees_on(described, [(image,) for image in images], tolerance=1e-5, batch=False)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_lopsided_footprints_holes_and_polygons():
    def shaped(grey, corners):
        morphology, footprint = skimage.morphology, np.array([[1, 1, 0, 1], [0, 1, 1, 0]])
        names = ("erosion", "dilation", "opening", "closing")
        return (
            *(getattr(morphology, name)(grey, footprint, mode="ignore") for name in names),
            *(getattr(morphology, f"binary_{name}")(grey > 60, footprint) for name in names),
            morphology.remove_small_holes(grey > 40, 2),
            *skimage.draw.polygon(corners[:, 0], corners[:, 1], grey.shape),
            skimage.draw.polygon2mask(grey.shape, corners / 2),
            *skimage.draw.line(*corners[0], *corners[1]),
        )

    agrees_on(shaped, [(PHOTO[..., 0], RANDOM.integers(-9, 50, (5, 2))) for _ in range(12)], batch=False)


def test_the_inverse_of_a_zoom_breaks_ties_as_the_library():
    def zoomed(mask, scale):
        return transform.warp(mask, transform.AffineTransform(scale=scale, translation=(-1, 3)).inverse, order=0)

    agrees_on(zoomed, [(PHOTO[..., 0], np.float64(scale)) for scale in (0.8, 1.2, 0.4)], batch=False)
