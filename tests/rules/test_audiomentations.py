"""audiomentations, compared value for value on the same draws."""

import audiomentations as aud
import numpy as np
import pytest
from helpers import generate

from np2tf.checking.replay import replay
from np2tf.errors import ConversionError

CLIPS = np.random.default_rng(0).uniform(-0.5, 0.5, (2, 3000)).astype(np.float32)
VOCODER = "librosa_phase_vocoder"


class Offset(aud.core.transforms_interface.BaseWaveformTransform):
    def randomize_parameters(self, samples, sample_rate):
        super().randomize_parameters(samples, sample_rate)
        self.parameters["offset"] = np.random.uniform(-0.1, 0.1)

    def apply(self, samples, sample_rate):
        return samples + self.parameters["offset"]


class Counting(Offset):
    def apply(self, samples, sample_rate):
        self.calls = getattr(self, "calls", 0) + 1
        return samples * self.calls


TRANSFORMS = {
    "levels": aud.Compose([aud.Gain(), aud.AddGaussianSNR(), aud.Normalize(), aud.GainTransition(), Offset()], p=0.9),
    "times": aud.Compose([aud.Shift(rollover=False), aud.TimeMask(), aud.AdjustDuration(duration_samples=2000, p=1)]),
    "one": aud.OneOf([aud.ClippingDistortion(p=1), aud.TanhDistortion(p=1), aud.Padding(p=1)], weights=[1, 2, 1]),
    "some": aud.SomeOf((1, 2), [aud.AddGaussianNoise(p=1), aud.PolarityInversion(p=1), aud.Clip(-0.2, 0.3, p=1)]),
    "filters": aud.Compose([aud.LowPassFilter(max_cutoff_freq=3000, max_rolloff=12), aud.Reverse()], shuffle=True),
    "vocoder": aud.Compose([aud.TimeStretch(method=VOCODER), aud.PitchShift(method=VOCODER)]),
}


def augmenting(transform):
    return lambda clip: transform(samples=clip, sample_rate=8000)


@pytest.mark.parametrize("name", TRANSFORMS)
def test_the_draws_replay(name):
    replay(augmenting(TRANSFORMS[name]), [(clip,) for clip in CLIPS], runs=6, with_xla=False)


def built_in_the_call(clip):
    return aud.Compose([aud.Gain(p=1), aud.Shift(-5, 5, "samples")])(clip, 8000)


def test_a_composition_may_be_built_in_the_call():
    replay(built_in_the_call, [(clip,) for clip in CLIPS], runs=6, with_xla=False)


@pytest.mark.parametrize(("transform", "cause"), [(aud.PitchShift(), VOCODER), (Counting(), "outlives the call")])
def test_what_cannot_be_matched_is_refused(transform, cause):
    with pytest.raises(ConversionError, match=cause):
        generate(augmenting(transform), CLIPS[0])
