"""A quick sample of other people's instances. ``benchmarks/verification.py`` runs them all."""

import re

import pytest
from queries.replay import replays

import regions
from regions._io.competition import WORDS, read_instances


@pytest.mark.parametrize(
    ("family", "pattern"),
    [
        ("acasxu", r"1_[17]_.*prop_[2-5]\.|1_9.*prop_7|5_3.*prop_2"),
        ("linearizenn", "_0.vnnlib"),
        ("mnistfc", r"prop_(8_0.05|9_0.03)"),
        ("rl_benchmarks", ""),
        ("safenlp", ""),
        ("sat_relu", "_v[234]_"),
        ("test", ""),
        ("tllverifybench", ""),
    ],
)
def test_known_verdicts(shared, family, pattern):
    instances = read_instances(shared / "public" / family / "instances.csv")
    chosen = [instance for instance in instances if re.search(pattern, instance.model + instance.property)]
    assert chosen
    for folder, model, prop, timeout, expected in chosen:
        verdict = regions.verify(folder / model, folder / prop, time_limit=timeout)
        assert WORDS[verdict.status] == expected, (model, prop)
        if expected == "sat":
            assert verdict.precision == "float32" and replays(folder / model, folder / prop, verdict.witness)
