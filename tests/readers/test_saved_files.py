"""Files that the real frameworks saved, beside the outputs that those frameworks computed."""

import json
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

import regions

SAMPLES = Path(__file__).parents[1] / "data" / "models"
PICKLES = (".joblib", ".pkl", "module_sequential.pt", "module_custom_class.pt", "np_object_arrays.npz")
# The option that each of these is refused without.
SETTLED_BY = {
    "np_square.npz": {"layout": "in_out"},
    "sd_actor_critic.pth": {"layer_order": "policy_net.0,policy_net.2,action_net"},
    "st_order_unknown.safetensors": {"layer_order": ["stem", "mix", "gate", "head"]},
}
# Their weights fit a plain ReLU chain, which they are not.
LOOKALIKES = ("sd_leakyrelu.pt", "sd_residual.pt", "sd_tanh.pt")
LIBRARIES = {
    "torch": (".pt", ".pth", ".tar"),
    "h5py": (".h5", ".keras"),
    "skops": (".skops", ".joblib", ".pkl"),
    "safetensors": (".safetensors",),
}


def models_in(folder):
    return [Path(str(path).removesuffix(".expected.json")) for path in sorted(folder.glob("*.expected.json"))]


def refusal(path, **options):
    with pytest.raises(regions.RegionsError) as caught:
        regions.load(path, **options)
    return str(caught.value).replace(f"{path}:", "").lower()


def check_file(path):
    for library, suffixes in LIBRARIES.items():
        if path.suffix in suffixes and find_spec(library) is None:
            pytest.skip(f"needs {library}")
    expected = json.loads(Path(f"{path}.expected.json").read_text())
    options = {"trust": path.name.endswith(PICKLES)}
    if options["trust"]:
        assert "trust=true" in refusal(path)
    if "refuse" in expected or path.name == "module_custom_class.pt":
        assert expected.get("refuse", "class").lower() in refusal(path, **options)
        return
    for option, value in SETTLED_BY.get(path.name, {}).items():
        assert option in refusal(path)
        options[option] = value
    if path.name in LOOKALIKES:
        notes = " ".join(regions.load(path).notes)
        assert "ReLU was assumed" in notes and "no skip connections" in notes
        assert "misses the sample outputs" in refusal(path, confirm=f"{path}.expected.json")
        if path.name != "sd_leakyrelu.pt":
            return
        options["activation"] = "leaky_relu:0.1"
    check_network(regions.load(path, **options), expected, path.name)


def check_network(net, expected, name):
    inputs, outputs = np.array(expected["inputs"]), np.array(expected["outputs"])
    np.testing.assert_allclose(net(inputs), outputs, rtol=1e-4, atol=1e-4, err_msg=name)
    for x, y in zip(inputs, outputs, strict=True):
        region = regions.region_at(net, x)
        np.testing.assert_allclose(region.weight @ x + region.bias, y, rtol=1e-4, atol=1e-4, err_msg=name)
    assert net.notes or "ambiguous" not in expected, name
    assert "left off" in " ".join(net.notes) or not expected.get("final_activation"), name
    assert net.input_shape == tuple(expected.get("input_shape", net.input_shape)), name
    if expected.get("classes"):
        assert net.classes == tuple(map(str, expected["classes"])), name


@pytest.mark.parametrize("path", models_in(SAMPLES), ids=lambda path: path.name)
def test_sample(path):
    check_file(path)


def test_the_whole_collection(shared):
    paths = models_in(shared / "models")
    assert paths
    for path in paths:
        check_file(path)


def test_public_networks_match_onnxruntime(shared):
    paths, random = sorted((shared / "public").rglob("*.onnx")), np.random.default_rng(0)
    paths = [path for path in paths if path.parent.name != "controllers"]  # onnxruntime refuses some
    assert paths
    for path in paths:
        net, session = regions.load(path), onnxruntime.InferenceSession(path)
        (given,) = session.get_inputs()
        shape = [size if isinstance(size, int) else 1 for size in given.shape]
        for x in random.uniform(-1, 1, (3, *shape)).astype(np.float32):
            expected = session.run(None, {given.name: x})[0].ravel()
            tolerance = 1e-4 * (1 + abs(expected).max())
            np.testing.assert_allclose(net(x.ravel()), expected, rtol=0, atol=tolerance, err_msg=path.name)


def test_public_nnet(shared):
    check_file(shared / "public" / "nnet" / "TestNetwork.nnet")
