import math

import pytest

from regions._enumerate.folding import choice, forecast


@pytest.fixture
def folding(monkeypatch):
    """Small networks take the path of large ones."""
    monkeypatch.setattr(choice, "LEAST_CONNECTIONS", 0)
    monkeypatch.setattr(forecast.Outlook, "unfolded_seconds", lambda self, regions: 1e5)
    monkeypatch.setattr(choice, "_WEIGHTS_PER_CONNECTION", math.inf)


@pytest.fixture
def huge(folding, monkeypatch):
    """And count as too large to write out."""
    monkeypatch.setattr("regions._model.problem.MOST_WRITTEN_OUT", -1)
