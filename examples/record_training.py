"""Regions and local complexity over a training run. Writes training.csv, training.png and training.gif."""

import matplotlib.pyplot as plt
from pyarrow.csv import write_csv

import regions
from regions import construct, train

points, labels = train.rings()
recorder = train.Recorder(regions.Box(-1.5, 1.5), inputs=points, radius=0.05)


def after_epoch(epoch, model, loss):
    """In a torch or Keras loop, make the same call with the live model."""
    if epoch in (0, 1, 2, 4, 7, 10, 15, 20, 30, 45, 60):
        recorder.record(model, epoch, loss=loss)


untrained = construct.random_network(2, [12, 12, 12], 2, bias_scale=0.5, seed=0)
train.sgd(untrained, points, labels, loss="cross_entropy", optimizer="adam", epochs=60, callback=after_epoch)

first, *_, last = recorder.table().to_pylist()
for name in ("regions", "complexity"):
    print(f"{name}: from {first[name]:.4g} to {last[name]:.4g}")
write_csv(recorder.table(), "training.csv")
recorder.plot()
plt.savefig("training.png", dpi=150)
recorder.animate(data=points, labels=labels).save("training.gif", writer="pillow")
