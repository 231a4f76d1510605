"""Just enough training, in NumPy, to make networks worth analyzing, and a recorder for any training loop."""

from regions.train._data import bump, rings, sine, wave
from regions.train._features import fit_fourier, fit_output, fit_ridges
from regions.train._recorder import Recorder
from regions.train._sgd import gradients, mean_loss, sgd

__all__ = [
    "Recorder",
    "bump",
    "fit_fourier",
    "fit_output",
    "fit_ridges",
    "gradients",
    "mean_loss",
    "rings",
    "sgd",
    "sine",
    "wave",
]
