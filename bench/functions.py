"""Test functions for surrogates, on their usual ranges, and designs to sample them with."""

import numpy as np
from numpy import cos, exp, log, pi, sin, sqrt
from scipy.stats import qmc


def branin(a, b):
    return (
        (b - 5.1 * a**2 / (4 * pi**2) + 5 * a / pi - 6) ** 2 + 10 * (1 - 1 / (8 * pi)) * cos(a) + 10
    )


def franke(a, b):
    a, b = 9 * a, 9 * b
    return (
        0.75 * exp(-((a - 2) ** 2 + (b - 2) ** 2) / 4)
        + 0.75 * exp(-((a + 1) ** 2) / 49 - (b + 1) / 10)
        + 0.5 * exp(-((a - 7) ** 2 + (b - 3) ** 2) / 4)
        - 0.2 * exp(-((a - 4) ** 2) - (b - 7) ** 2)
    )


def ishigami(a, b, c):
    return sin(a) + 7 * sin(b) ** 2 + 0.1 * c**4 * sin(a)


def hartmann(*x):
    precisions = [
        [10, 3, 17, 3.5, 1.7, 8],
        [0.05, 10, 17, 0.1, 8, 14],
        [3, 3.5, 1.7, 10, 17, 8],
        [17, 8, 0.05, 10, 0.1, 14],
    ]
    centres = [
        [1312, 1696, 5569, 124, 8283, 5886],
        [2329, 4135, 8307, 3736, 1004, 9991],
        [2348, 1451, 3522, 2883, 3047, 6650],
        [4047, 8828, 8732, 5743, 1091, 381],
    ]
    gaps = np.transpose(x)[:, None] - 1e-4 * np.array(centres)
    return -exp(-(precisions * gaps**2).sum(axis=2)) @ [1, 1.2, 3, 3.2]


def borehole(rw, r, tu, hu, tl, hl, length, kw):
    ratio = log(r / rw)
    return (
        2 * pi * tu * (hu - hl) / (ratio * (1 + 2 * length * tu / (ratio * rw**2 * kw) + tu / tl))
    )


def otl_circuit(b1, b2, f, c1, c2, beta):
    gain, base = beta * (c2 + 9), 12 * b2 / (b1 + b2)
    return ((base + 0.74) * gain + 11.35 * f + 0.74 * f * gain / c1) / (gain + f)


def piston(mass, area, v0, k, p0, ambient, t0):
    force, gas = p0 * area + 19.62 * mass - k * v0 / area, p0 * v0 * ambient / t0
    volume = area / (2 * k) * (sqrt(force**2 + 4 * k * gas) - force)
    return 2 * pi * sqrt(mass / (k + area**2 * gas / volume**2))


def wing_weight(area, fuel, aspect, sweep, pressure, taper, thickness, load, gross, paint):
    c = cos(np.radians(sweep))
    shape = (aspect / c**2) ** 0.6 * taper**0.04 * (100 * thickness / c) ** -0.3
    loading = fuel**0.0035 * pressure**0.006 * (load * gross) ** 0.49
    return 0.036 * area**0.758 * shape * loading + area * paint


def robot_arm(*x):
    return np.abs((x[4:] * exp(1j * np.cumsum(x[:4], axis=0))).sum(axis=0))


def friedman(a, b, c, d, e, *idle):
    return 10 * sin(pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e


STANDARD = {
    branin: ([-5, 0], [10, 15]),
    franke: ([0] * 2, [1] * 2),
    ishigami: ([-pi] * 3, [pi] * 3),
    hartmann: ([0] * 6, [1] * 6),
    borehole: (
        [0.05, 100, 63070, 990, 63.1, 700, 1120, 9855],
        [0.15, 50000, 115600, 1110, 116, 820, 1680, 12045],
    ),
    otl_circuit: ([50, 25, 0.5, 1.2, 0.25, 50], [150, 70, 3, 2.5, 1.2, 300]),
    piston: ([30, 0.005, 0.002, 1000, 9e4, 290, 340], [60, 0.02, 0.01, 5000, 11e4, 296, 360]),
    wing_weight: (
        [150, 220, 6, -10, 16, 0.5, 0.08, 2.5, 1700, 0.025],
        [200, 300, 10, 10, 45, 1, 0.18, 6, 2500, 0.08],
    ),
    robot_arm: ([0] * 8, [2 * pi] * 4 + [1] * 4),
    friedman: ([0] * 10, [1] * 10),
}


def currin(a, b):
    ratio = np.polyval([2300, 1900, 2092, 60], a) / np.polyval([100, 500, 4, 20], a)
    return (1 - exp(-1 / (2 * b))) * ratio


def camel(a, b):
    return (4 - 2.1 * a**2 + a**4 / 3) * a**2 + a * b + (4 * b**2 - 4) * b**2


def curved(a, b, c):
    return (
        4 * (a - 2 + 8 * b - 8 * b**2) ** 2 + (3 - 4 * b) ** 2 + 16 * sqrt(c + 1) * (2 * c - 1) ** 2
    )


def park(a, b, c, d):
    return a / 2 * (sqrt(1 + (b + c**2) * d / a**2) - 1) + (a + 3 * d) * exp(1 + sin(c))


def kinks(*x):
    return np.prod([(abs(4 * one - 2) + j) / (1 + j) for j, one in enumerate(x)], axis=0)


def rosenbrock(*x):
    x = np.array(x)
    return (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum(axis=0)


def corner_peak(*x):
    return (1 + np.linspace(0.2, 0.6, len(x)) @ x) ** -(len(x) + 1.0)


def oscillator(mass, c1, c2, r, force, t):
    frequency = sqrt((c1 + c2) / mass)
    return 3 * r - abs(2 * force / (mass * frequency**2) * sin(frequency * t / 2))


FURTHER = {
    currin: ([0] * 2, [1] * 2),
    camel: ([-2, -1], [2, 1]),
    curved: ([0] * 3, [1] * 3),
    park: ([0] * 4, [1] * 4),
    kinks: ([0] * 4, [1] * 4),
    rosenbrock: ([-2] * 5, [2] * 5),
    corner_peak: ([0] * 5, [1] * 5),
    oscillator: ([0.8, 0.7, 0.07, 0.35, 0.4, 0.4], [1.2, 1.3, 0.13, 0.65, 1.6, 1.6]),
}


def design(function, n_rows, seed, noise=0.0):
    """A Latin hypercube, and 3,000 random test points without noise, as a split."""
    rng, (low, high) = np.random.default_rng(seed), (STANDARD | FURTHER)[function]
    X = qmc.scale(qmc.LatinHypercube(len(low), rng=rng).random(n_rows), low, high)
    X_test = rng.uniform(low, high, (3000, len(low)))
    y, y_test = function(*X.T), function(*X_test.T)
    return X, X_test, y + noise * y_test.std() * rng.standard_normal(n_rows), y_test
