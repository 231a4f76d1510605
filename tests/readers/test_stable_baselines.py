"""Archives that Stable-Baselines3 2.9 saved, less their optimizers and schedules, beside what it predicted."""

import base64
import json
import os
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest

import regions
from regions._io.readers.batches import real_outputs

pytest.importorskip("torch")
SAMPLES = Path(__file__).parents[1] / "data" / "stable_baselines3"
EXPECTED = json.loads((SAMPLES / "expected.json").read_text())


def edited(name, folder, **changes):
    with zipfile.ZipFile(SAMPLES / f"{name}.zip") as old, zipfile.ZipFile(folder / "agent.zip", "w") as new:
        new.writestr("policy.pth", old.read("policy.pth"))
        new.writestr("data", json.dumps(json.loads(old.read("data")) | changes))
    return folder / "agent.zip"


def assert_predicts(net, name):
    inputs, outputs = (np.array(EXPECTED[name][key]) for key in ("inputs", "outputs"))
    np.testing.assert_allclose(real_outputs(net, inputs), outputs, atol=1e-5)


@pytest.mark.parametrize(
    ("name", "head"),
    [
        *((name, None) for name in ("dqn", "ppo", "a2c")),
        *((name, "tanh") for name in ("td3", "ddpg", "sac", "sac_sde", "ppo_sde")),
    ],
)
def test_the_deterministic_policy(name, head):
    net = regions.load(SAMPLES / f"{name}.zip")
    assert_predicts(net, name)
    assert net.head == head and "VecNormalize" in " ".join(net.notes)


def test_the_action_bounds_keep_every_digit():
    first = regions.load(SAMPLES / "td3.zip")._head.outputs[0]
    assert first.offset - first.scale == float(np.float32(-1 / 3000))


@pytest.mark.parametrize("options", [{}, {"activation": "relu"}, {"key_prefix": "mlp_extractor.policy_net."}])
def test_the_default_tanh_of_ppo_is_refused(options):
    with pytest.raises(regions.RegionsError, match="Tanh"):
        regions.load(SAMPLES / "ppo_tanh.zip", **options)


def test_an_activation_that_is_only_in_a_pickle_must_be_named():
    with pytest.raises(regions.RegionsError, match="--activation"):
        regions.load(SAMPLES / "td3_partial.zip")
    assert_predicts(regions.load(SAMPLES / "td3_partial.zip", activation="leaky_relu:0.3"), "td3_partial")


def test_a_policy_with_code_of_its_own_is_read_only_in_part(tmp_path):
    for change in (
        {"policy_class": {"__module__": "__main__"}},
        {"policy_kwargs": {"features_extractor_class": "<class '__main__.Squares'>"}},
    ):
        with pytest.raises(regions.RegionsError, match="key_prefix"):
            regions.load(edited("dqn", tmp_path, **change))
        assert_predicts(regions.load(tmp_path / "agent.zip", key_prefix="q_net."), "dqn")


def test_settings_are_not_unpickled(tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    payload = {":serialized:": base64.b64encode(pickle.dumps(MakesFolder())).decode()}
    assert_predicts(regions.load(edited("td3", tmp_path, policy_kwargs=payload)), "td3")
    assert not (tmp_path / "ran").exists()
