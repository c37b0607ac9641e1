"""The C file: the column encoding, the model's numbers, and `rbfga_predict`."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from rbfga._utils.files import PathLike, atomic_write
from rbfga._utils.suffixes import check_suffix
from rbfga.kernels.units import DIAGONAL, EUCLIDEAN, FULL

from .columns import encoding_source
from .literals import strings, table

_HEAD = """\
/* A model written by rbfga. Compile it as C99, without -ffast-math, and link it with -lm.
 *
 *     void rbfga_predict(const double *x, double *y);
 *
 * x holds RBFGA_COLUMNS numbers, one for each of rbfga_columns:
 *   - NAN for an empty cell, 1 and 0 for true and false, and hours for a time of day;
 *   - for a date, the days since 1970-01-01, with their fraction, by the local clock;
 *   - for a category in x[J], its place from 0 in rbfga_categories_J, or, if those are all
 *     numbers, the number itself. Any other value is a category that the model does not know.
 * y gets RBFGA_OUTPUTS numbers: {meaning}.
 */
#include <math.h>

#define RBFGA_COLUMNS {n_columns}
#define RBFGA_OUTPUTS {n_outputs}
#define INPUTS {n_inputs}
#define UNITS {n_units}

void rbfga_predict(const double *x, double *y);"""

_PREDICT = """\
void rbfga_predict(const double *x, double *y)
{{
    double inputs[INPUTS];
    encode(x, inputs);
{body}
}}"""

_NETWORK = """\
    for (int s = 0; s < RBFGA_OUTPUTS; s++) {{
        y[s] = intercept[s];
        for (int j = 0; j < INPUTS; j++) y[s] += inputs[j] * linear_coef[j][s];
    }}
    for (int unit = 0; unit < UNITS; unit++) {{
        const double *center = centers[unit];
        double form = 0, activation;
{form}
        activation = exp(-form / (widths[unit] * widths[unit]));
        for (int s = 0; s < RBFGA_OUTPUTS; s++) y[s] += activation * weights[unit][s];
    }}"""

_FORMS = {
    EUCLIDEAN: """\
        for (int j = 0; j < INPUTS; j++) {
            double gap = inputs[j] - center[j];
            form += gap * gap;
        }""",
    DIAGONAL: """\
        for (int j = 0; j < INPUTS; j++) {
            double gap = (inputs[j] - center[j]) * factors[unit][j];
            form += gap * gap;
        }""",
    FULL: """\
        const double *factor = factors[unit]; /* An upper triangle, by rows. */
        for (int i = 0; i < INPUTS; i++) {
            double gap = 0;
            for (int j = i; j < INPUTS; j++) gap += (inputs[j] - center[j]) * *factor++;
            form += gap * gap;
        }""",
}

_SOFTMAX = """
    double greatest = y[0], sum = 0;
    for (int s = 1; s < RBFGA_OUTPUTS; s++) greatest = fmax(greatest, y[s]);
    for (int s = 0; s < RBFGA_OUTPUTS; s++) sum += y[s] = exp(y[s] - greatest);
    for (int s = 0; s < RBFGA_OUTPUTS; s++) y[s] /= sum;"""

_LINKS = {"identity": "", "log": "\n    for (int s = 0; s < RBFGA_OUTPUTS; s++) y[s] = exp(y[s]);"}

_DIRECTION = """\
    double length = 0;
    for (int j = 0; j < INPUTS; j++) length = hypot(length, inputs[j]);
    for (int j = 0; j < INPUTS; j++) inputs[j] /= length;
"""

_CODEBOOK = """\
    double least = INFINITY;
    y[0] = NAN;
    for (int unit = 0; unit < UNITS; unit++) {
        double distance = 0;
        for (int j = 0; j < INPUTS; j++) {
            double gap = (inputs[j] - rbfga_codewords[unit][j]) / scales[j];
            distance += gap * gap;
        }
        if (distance < least) {
            least = distance;
            y[0] = unit;
        }
    }"""


def export_c(model: Any, path: PathLike) -> None:
    """Write a fitted model as C99, with `void rbfga_predict(const double *x, double *y)`.

    `x` has one number for each column that `fit` was given; the file's first comment says how
    categories, dates and empty cells are passed. `y` gets a regressor's targets, a classifier's
    probabilities, or the label of a codebook's nearest codeword.

    Parameters
    ----------
    model : RBFRegressor, RBFClassifier or VectorQuantizer
        The fitted estimator.
    path : path
        The file to write.
    """
    check_is_fitted(model)
    check_suffix(path, "C source")
    parts = _network(model) if hasattr(model, "network_") else _codebook(model)
    with atomic_write(path) as file:
        file.write(("\n\n".join(parts) + "\n").encode("ascii"))


def _head(model: Any, meaning: str, n_units: int, n_outputs: int) -> list[str]:
    sizes = {"n_columns": model.n_features_in_, "n_inputs": len(model.input_names_)}
    head = _HEAD.format(meaning=meaning, n_units=n_units, n_outputs=n_outputs, **sizes)
    return [head, encoding_source(model._encoder)]


def _network(model: Any) -> list[str]:
    network, is_classifier = model.network_, hasattr(model, "classes_")
    meaning = "the probability of each of rbfga_classes" if is_classifier else "the targets"
    parts = _head(model, meaning, network.n_units, network.n_outputs)
    if is_classifier:
        parts.append(strings("rbfga_classes", model.classes_))
    elif hasattr(model, "target_names_"):
        parts.append(strings("rbfga_targets", model.target_names_))
    for name in ("centers", "factors", "widths", "weights", "linear_coef", "intercept"):
        if (values := getattr(network, name)).size:
            parts.append(table(name, values))
    body = _NETWORK.format(form=_FORMS[network.norm])
    body += _SOFTMAX if is_classifier else _LINKS[model.link_]
    return [*parts, _PREDICT.format(body=body)]


def _codebook(model: Any) -> list[str]:
    codewords, (scaling, is_spherical) = model._codewords(), model._space
    scales = scaling.divisor if scaling else np.ones(codewords.shape[1])
    if is_spherical:
        codewords = model._space.apply(codewords, "cluster_centers_")
    return [
        *_head(model, "the place of the nearest of rbfga_codewords", len(codewords), 1),
        table("rbfga_codewords", codewords).removeprefix("static "),
        table("scales", scales),
        _PREDICT.format(body=_DIRECTION + _CODEBOOK if is_spherical else _CODEBOOK),
    ]
