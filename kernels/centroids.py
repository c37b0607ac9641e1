"""The means of labelled rows, in float64.

Each is summed as deviations from its codeword. So equal rows give exactly their value, however
large, and nothing cancels far from the origin.
"""

from . import Array
from .jit import serial


@serial
def add_deviations(
    rows: Array, weights: Array, labels: Array, codewords: Array, sums: Array, masses: Array
) -> None:
    """Add each row's weighted deviation from its codeword to `sums`, and its weight to `masses`."""
    for row in range(len(rows)):
        label, weight = labels[row], weights[row]
        masses[label] += weight
        for j in range(rows.shape[1]):
            sums[label, j] += weight * (rows[row, j] - codewords[label, j])
