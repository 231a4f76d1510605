"""Random numbers that depend on the question asked.

A fixed seed would repeat the very numbers from which a user drew the weights, and a probe that equals a row of the
weights tests nothing. A seed from the clock would make answers differ between runs. A digest avoids both.
"""

import hashlib

import numpy as np

from regions._base.arrays import Array


def digest_of(*parts: Array | bytes | str | float) -> bytes:
    """The SHA-256 digest of some arrays of numbers, bytes, words and numbers."""
    digest = hashlib.sha256()
    for part in parts:
        array = np.ascontiguousarray(part)
        digest.update(f"{array.dtype}{array.shape}".encode())
        digest.update(array.reshape(-1).view(np.uint8).data)
    return digest.digest()


def random_for(purpose: str, *inputs: Array | bytes | str | float) -> np.random.Generator:
    """A generator whose seed is the digest of the ``inputs``. Each ``purpose`` has a stream of its own."""
    return np.random.default_rng(int.from_bytes(digest_of(purpose, *inputs)))
