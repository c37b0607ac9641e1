"""Models as ONNX graphs."""

import json
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from rbfga._utils.extras import require
from rbfga._utils.files import PathLike, atomic_write
from rbfga._utils.suffixes import check_suffix
from rbfga.kernels.units import DIAGONAL, FULL
from rbfga.network import norms

_OPSET, _IR_VERSION = 18, 8


class _Graph:
    def __init__(self) -> None:
        self.onnx = require("onnx", "onnx")
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def node(self, operator: str, *inputs: Any, name: str = "", **attributes: Any) -> str:
        """Add a node. Its inputs are other nodes' names, or arrays."""
        names = [one if isinstance(one, str) else self._constant(one) for one in inputs]
        name = name or f"n{len(self.nodes)}"
        self.nodes.append(self.onnx.helper.make_node(operator, names, [name], **attributes))
        return name

    def _constant(self, values: Any) -> str:
        name = f"c{len(self.constants)}"
        self.constants.append(self.onnx.numpy_helper.from_array(np.array(values), name))
        return name

    def squared_lengths(self, gaps: str) -> str:
        """From (units, rows, inputs) to (rows, units)."""
        sums = self.node("ReduceSumSquare", gaps, np.array([2], np.int64), keepdims=0)
        return self.node("Transpose", sums)

    def describe(self, name: str, dtype: Any, *shape: int) -> Any:
        kind = self.onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        return self.onnx.helper.make_tensor_value_info(name, kind, ["rows", *shape])


def export_onnx(model: Any, path: PathLike) -> None:
    """Write a fitted model as an ONNX graph.

    Its input `X` is float64 rows of the model's `input_names_`. A regressor gives `outputs`, a
    classifier `label` and `probabilities`, and a codebook `label` and `distances`.

    Parameters
    ----------
    model : RBFRegressor, RBFClassifier or VectorQuantizer
        The fitted estimator.
    path : path
        The file to write.
    """
    check_is_fitted(model)
    check_suffix(path, "an ONNX graph")
    graph = _Graph()
    results = _network(graph, model) if hasattr(model, "network_") else _codebook(graph, model)
    helper, rows = graph.onnx.helper, graph.describe("X", float, len(model.input_names_))
    exported = helper.make_model(
        helper.make_graph(graph.nodes, "rbfga", [rows], results, graph.constants),
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
        producer_name="rbfga",
    )
    helper.set_model_props(exported, {"inputs": json.dumps(model.input_names_.tolist())})
    with atomic_write(path) as file:
        file.write(exported.SerializeToString())


def _network(graph: _Graph, model: Any) -> list[Any]:
    node, network = graph.node, model.network_
    gaps = node("Sub", "X", network.centers[:, None, :])
    if network.norm == FULL:
        gaps = node("MatMul", gaps, norms.matrices(network.factors, FULL, network.n_inputs).mT)
    elif network.norm == DIAGONAL:
        gaps = node("Mul", gaps, network.factors[:, None, :])
    activations = node("Exp", node("Mul", graph.squared_lengths(gaps), -1 / network.widths**2))
    linear = node("Add", node("MatMul", "X", network.linear_coef), network.intercept)
    sums = node("Add", node("MatMul", activations, network.weights), linear)
    node("Exp" if getattr(model, "link_", None) == "log" else "Identity", sums, name="outputs")
    if not hasattr(model, "classes_"):
        return [graph.describe("outputs", float, network.n_outputs)]

    classes = model.classes_
    if classes.dtype.kind not in "biuf":
        classes = classes.astype(str).astype(object)
    node("Gather", classes, node("ArgMax", "outputs", axis=1, keepdims=0), name="label")
    node("Softmax", "outputs", axis=1, name="probabilities")
    probabilities = graph.describe("probabilities", float, network.n_outputs)
    return [graph.describe("label", classes.dtype), probabilities]


def _codebook(graph: _Graph, model: Any) -> list[Any]:
    node, rows, codewords, space = graph.node, "X", model._codewords(), model._space
    if space.is_spherical:
        lengths = node("Sqrt", node("ReduceSumSquare", "X", np.array([1], np.int64)))
        rows, codewords = node("Div", "X", lengths), space.apply(codewords, "cluster_centers_")
    gaps = node("Sub", rows, codewords[:, None, :])
    if space.scaling:
        gaps = node("Div", gaps, space.scaling.divisor)
    squares = graph.squared_lengths(gaps)
    node("ArgMin", squares, axis=1, keepdims=0, name="label")
    node("Sqrt", squares, name="distances")
    return [graph.describe("label", np.int64), graph.describe("distances", float, len(codewords))]
