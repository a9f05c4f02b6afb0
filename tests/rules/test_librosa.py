"""librosa's calls at real lengths. `v` is a run-time float from -1 to 1."""

import librosa
import librosa.feature.utils
import numpy as np
import pytest
import soundfile
import tensorflow as tf
from helpers import agrees_on, assert_same, generate

import np2tf
from np2tf.errors import ConversionError

SR = 16000


def clip(seed, length=6000):
    """A swelling tone with overtones and noise, between stretches of near silence."""
    rng, time = np.random.default_rng(seed), np.arange(length) / SR
    tone = sum(np.sin(2 * np.pi * rng.uniform(200, 900) * k * time) / k for k in range(1, 5))
    swell = np.clip(np.sin(np.linspace(-0.7, 3.6, length)), 1e-3, 1)
    return ((0.3 * tone + 0.05 * rng.normal(size=length)) * swell).astype(np.float32)


def samples():
    return [(clip(seed), np.float64(v)) for seed, v in enumerate([0.0, 0.7, -0.45])]


def mels(y, v):
    mel = librosa.feature.melspectrogram(y=y, sr=SR, n_fft=512, hop_length=160, win_length=400, n_mels=40, fmax=7000)
    mfcc = librosa.feature.mfcc(
        y=librosa.effects.preemphasis(librosa.util.normalize(y)), sr=SR, n_mfcc=13, hop_length=256
    )
    spectrum = librosa.stft(y, n_fft=400, window="hamming", pad_mode="reflect")
    return (
        librosa.power_to_db(mel, ref=np.max),
        librosa.feature.delta(mfcc, order=2),
        librosa.feature.mfcc(S=librosa.power_to_db(mel), n_mfcc=8, lifter=22),
        librosa.amplitude_to_db(np.abs(spectrum), ref=lambda sizes: sizes.mean() + 1 + v),
        librosa.istft(spectrum * v, window="hamming"),
        librosa.filters.mel(sr=SR, n_fft=400, n_mels=9) @ np.abs(spectrum),
    )


def measures(y, v):
    feature = librosa.feature
    return (
        feature.rms(y=y),
        feature.zero_crossing_rate(y),
        feature.spectral_centroid(y=y, sr=SR),
        feature.spectral_bandwidth(y=y, sr=SR, n_fft=512),
        feature.spectral_rolloff(y=y, sr=SR),
        feature.spectral_flatness(y=y),
        feature.spectral_contrast(y=y, sr=SR),
        feature.chroma_stft(y=y, sr=SR),
        feature.chroma_stft(S=np.abs(librosa.stft(y, n_fft=1024)), sr=SR),
    )


def parts(y, v):
    rises = librosa.onset.onset_strength(y=y, sr=SR, n_fft=512, hop_length=128, n_mels=20)
    return (
        librosa.feature.stack_memory(np.stack([rises, -rises]), n_steps=3, delay=2),
        *librosa.effects.hpss(y, n_fft=256, kernel_size=(5, 7), margin=(1, 2)),
        librosa.mu_expand(librosa.mu_compress(y / 2)),
    )


def silences(y, v):
    trimmed, ends = librosa.effects.trim(y, top_db=20 + 5 * v, frame_length=512, hop_length=128)
    return (
        librosa.util.fix_length(trimmed, size=5000),
        ends,
        librosa.effects.split(y, top_db=15, frame_length=256, hop_length=64),
    )


def at_constant_rates(y, v):
    noisy = y[2000:4001]
    return (
        *(librosa.resample(noisy, orig_sr=old, target_sr=new) for old, new in [(44100, SR), (SR, 8000), (8000, 48000)]),
        librosa.resample(noisy, orig_sr=96000, target_sr=8000, res_type="soxr_vhq", scale=True),
        librosa.resample(noisy, orig_sr=3, target_sr=2, res_type="fft"),
        librosa.effects.pitch_shift(y, sr=SR, n_steps=-3),
        librosa.effects.time_stretch(np.stack([y, -y]), rate=1 + v / 4, n_fft=512),
    )


def at_drawn_rates(y, v):
    shifted = librosa.effects.pitch_shift(y, sr=SR, n_steps=4 * v)
    return shifted[32:], librosa.resample(y[2000:], orig_sr=SR, target_sr=SR + int(9000 * v))[32:]


@pytest.mark.parametrize(
    ("function", "tolerance"),
    [(mels, 1e-4), (measures, 1e-4), (parts, 1e-4), (silences, 0), (at_constant_rates, 1e-3), (at_drawn_rates, 2e-3)],
)
def test_the_results_are_librosas(function, tolerance, monkeypatch):
    stacking = vars(librosa.feature.utils)
    monkeypatch.setitem(stacking, "__stack", stacking["__stack"].py_func)  # Numba takes 20 s to compile it
    agrees_on(function, samples(), tolerance=tolerance)


def test_resampling_is_right_in_the_quiet_bins_too():
    def decibels(y):
        return librosa.amplitude_to_db(
            np.abs(librosa.stft(librosa.resample(y, orig_sr=2, target_sr=1), n_fft=256)), top_db=60
        )

    agrees_on(decibels, [(np.random.default_rng(0).uniform(-0.5, 0.5, 8000).astype(np.float32),)], tolerance=5e-4)


def test_lengths_may_be_unknown():
    clips = [(clip(0, 5000), np.float64(0.3)), (clip(1, 7311), np.float64(-0.2))]
    agrees_on(lambda y, v: (*mels(y, v), *at_drawn_rates(y, v)), clips, unknown_sizes=True, tolerance=2e-3)


def loads(path):
    native, rate = librosa.load(path, sr=None, offset=0.01, duration=0.1)
    return librosa.load(path, sr=8000)[0], librosa.load(path, sr=8000, mono=False)[0], native, rate


def test_files_are_mixed_down_and_resampled(tmp_path):
    soundfile.write(tmp_path / "stereo.wav", np.stack([clip(0), clip(1)], 1), 22050)
    soundfile.write(tmp_path / "same.wav", np.stack([clip(2), clip(3)], 1), 8000)
    paths = sorted(map(str, tmp_path.iterdir()))
    for path, row in zip(paths, np2tf.pipeline(loads, paths, batch_size=None), strict=True):
        assert_same(row, loads(path), 1e-3)


def test_a_resampler_that_cannot_be_matched_is_refused():
    with pytest.raises(ConversionError, match="soxr_hq"):
        generate(lambda y: librosa.resample(y, orig_sr=2, target_sr=1, res_type="kaiser_fast"), clip(0))


@pytest.mark.parametrize("options", [{"n_bins": 30, "hop_length": 100, "fmin": 400}, {"n_bins": 20, "scale": False}])
def test_constant_q(options):
    noise = np.random.default_rng(0).uniform(-1, 1, 9000).astype(np.float32)
    agrees_on(lambda y: librosa.cqt(y, **options), [(noise,)], batch=False)


def test_a_run_time_length_of_zero_fails():
    spectrum = librosa.stft(clip(0, 64), n_fft=16)
    module, _ = generate(lambda x, length: librosa.istft(x, length=int(length)), spectrum, np.int64(9))
    with pytest.raises(tf.errors.InvalidArgumentError, match="takes for None"):
        module.f(spectrum, np.int64(0))
