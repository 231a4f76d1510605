import pytest
from scale.helpers import SMALL

import regions
from regions._io.store import writer
from regions._parallel.threads import ThreadPool


@pytest.fixture(scope="session")
def small():
    return regions.analyze(SMALL, regions.Box(-1, 1))


@pytest.fixture
def tiny_shards(monkeypatch):
    """Batches of about 200 regions, each in a shard of its own."""
    submit = ThreadPool.submit
    monkeypatch.setattr(
        ThreadPool, "submit", lambda self, task, most, keep: submit(self, task, min(most, 200), keep)
    )
    monkeypatch.setattr(writer, "SHARD_BYTES", 4000)
