"""Integrated gradients without a fold, on one, and in tiles, against torch's gradient in every region."""

import numpy as np
import pytest
from large.models import SHAPE, Awkward, torch

import regions


def by_torch(model, x, baseline):
    part = regions.analyze(regions.load(model, input_shape=SHAPE), regions.Slice.through(baseline, x))
    length = np.linalg.norm(x - baseline)
    points = torch.tensor(
        baseline + part.points.reshape(-1, 1, 1, 1) / length * (x - baseline), requires_grad=True
    )
    (model(points)[:, 1] @ torch.tensor(part.volumes / length)).backward()
    return (x - baseline) * points.grad.sum(dim=0).numpy()


@pytest.mark.parametrize("way", [None, "huge", "in_tiles"])
@pytest.mark.parametrize(("seed", "is_flat"), [(2, False), (0, True), (1, True)])
def test_the_integral_is_the_sum_over_the_regions(request, way, seed, is_flat):
    """On a flat background, equal units share a gate, and the candidates of a pool tie."""
    model = Awkward(seed)
    x, baseline = 0.3 * np.random.default_rng(seed).normal(size=(2, *SHAPE))
    if is_flat:
        x[:, 1:], baseline = 2.0, np.full(SHAPE, -1.0)
    expected = by_torch(model, x, baseline)
    if way is not None:
        request.getfixturevalue(way)
    net = regions.load(model, input_shape=SHAPE)
    found = regions.integrated_gradients(net, x, baseline, output=1)
    np.testing.assert_allclose(found, expected, atol=1e-12)
    assert found.sum() == pytest.approx(net(x)[1] - net(baseline)[1], abs=1e-12)
