"""A sparse matrix times a batch. SciPy's product is several times slower, as it stores after every entry."""

from regions._base import Floats, Ints


def add_product(offsets: Ints, columns: Ints, weights: Floats, batch: Floats, sums: Floats) -> None:
    for row in range(len(offsets) - 1):
        at, end, total = offsets[row], offsets[row + 1], sums[row]
        while at + 4 <= end:
            a, b, c, d = (
                batch[columns[at]],
                batch[columns[at + 1]],
                batch[columns[at + 2]],
                batch[columns[at + 3]],
            )
            p, q, r, s = weights[at], weights[at + 1], weights[at + 2], weights[at + 3]
            for i in range(len(total)):
                total[i] += p * a[i] + q * b[i] + (r * c[i] + s * d[i])
            at += 4
        for last in range(at, end):
            a, p = batch[columns[last]], weights[last]
            for i in range(len(total)):
                total[i] += p * a[i]
