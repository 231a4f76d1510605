"""Files that Keras 2.13 and 2.15 saved, beside the outputs that TensorFlow computed."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import regions
from regions._io.readers.batches import real_outputs

h5py = pytest.importorskip("h5py")
SAMPLES = Path(__file__).parents[1] / "data" / "keras_2"
EXPECTED = json.loads((SAMPLES / "expected.json").read_text())


@pytest.mark.parametrize("name", EXPECTED)
def test_sample(name):
    inputs, outputs = (np.array(EXPECTED[name][key]) for key in ("inputs", "outputs"))
    np.testing.assert_allclose(
        real_outputs(regions.load(SAMPLES / name), inputs), outputs, rtol=1e-4, atol=1e-4
    )


def test_a_keras_2_2_sequential_without_an_input_shape(tmp_path):
    layers = [{"class_name": "Dense", "config": {"name": "d", "activation": "relu", "use_bias": False}}]
    with h5py.File(tmp_path / "model.h5", "w") as file:
        file.attrs["model_config"] = json.dumps({"class_name": "Sequential", "config": layers})
        file["model_weights/d/d_1/kernel:0"] = [[1.0], [-2.0]]
        file["model_weights"].attrs.update(layer_names=[b"d"], keras_version="2.2.2")
        file["model_weights/d"].attrs["weight_names"] = [b"d_1/kernel:0"]
    assert regions.load(tmp_path / "model.h5")([[5, 1], [1, 5]]).tolist() == [[3], [0]]


def test_a_relu_after_the_last_weights_is_kept(tmp_path):
    path, sample = shutil.copy(SAMPLES / "2_15_bn_weights.h5", tmp_path), EXPECTED["2_15_bn_weights.h5"]
    with h5py.File(path, "r+") as file:
        file.create_group("re_lu_99").attrs["weight_names"] = []
        file.attrs["layer_names"] = [*file.attrs["layer_names"], "re_lu_99"]
    net = regions.load(path)
    assert len(net.widths) == 4
    np.testing.assert_allclose(net(sample["inputs"]), np.maximum(sample["outputs"], 0), rtol=1e-4, atol=1e-4)
