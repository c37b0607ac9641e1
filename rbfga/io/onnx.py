"""Networks as ONNX graphs."""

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


def export_onnx(model: Any, path: PathLike) -> None:
    """Write a fitted network as an ONNX graph.

    Its input `X` is float64 rows of the model's `input_names_`. A regressor gives `outputs`, and
    a classifier `label` and `probabilities`.

    Parameters
    ----------
    model : RBFRegressor or RBFClassifier
        The fitted estimator.
    path : path
        The file to write.
    """
    check_is_fitted(model)
    check_suffix(path, "an ONNX graph")
    if not hasattr(model, "network_"):
        raise ValueError("only networks export to ONNX, and this is a codebook")
    onnx, network = require("onnx", "onnx"), model.network_
    nodes: list[Any] = []
    constants: list[Any] = []

    def node(operator: str, *inputs: Any, name: str = "", **attributes: Any) -> str:
        """Add a node. Its inputs are other nodes' names, or arrays."""
        names = []
        for value in inputs:
            if not isinstance(value, str):
                constants.append(
                    onnx.numpy_helper.from_array(np.array(value), f"c{len(constants)}")
                )
            names.append(value if isinstance(value, str) else constants[-1].name)
        nodes.append(
            onnx.helper.make_node(operator, names, [name or f"n{len(nodes)}"], **attributes)
        )
        return str(nodes[-1].output[0])

    gaps = node("Sub", "X", network.centers[:, None, :])  # (units, rows, inputs)
    if network.norm == FULL:
        gaps = node("MatMul", gaps, norms.matrices(network.factors, FULL, network.n_inputs).mT)
    elif network.norm == DIAGONAL:
        gaps = node("Mul", gaps, network.factors[:, None, :])
    forms = node("Transpose", node("ReduceSumSquare", gaps, np.array([2], np.int64), keepdims=0))
    activations = node("Exp", node("Mul", forms, -1 / network.widths**2))
    linear = node("Add", node("MatMul", "X", network.linear_coef), network.intercept)
    node("Add", node("MatMul", activations, network.weights), linear, name="outputs")

    describe, double = onnx.helper.make_tensor_value_info, onnx.TensorProto.DOUBLE
    results = [describe("outputs", double, ["rows", network.n_outputs])]
    if hasattr(model, "classes_"):
        classes = (
            model.classes_
            if model.classes_.dtype.kind in "biuf"
            else model.classes_.astype(str).astype(object)
        )
        node("Gather", classes, node("ArgMax", "outputs", axis=1, keepdims=0), name="label")
        node("Softmax", "outputs", axis=1, name="probabilities")
        label = describe("label", onnx.helper.np_dtype_to_tensor_dtype(classes.dtype), ["rows"])
        results = [label, describe("probabilities", double, ["rows", network.n_outputs])]

    rows = describe("X", double, ["rows", network.n_inputs])
    graph = onnx.helper.make_graph(nodes, "rbfga", [rows], results, constants)
    opsets = [onnx.helper.make_opsetid("", _OPSET)]
    exported = onnx.helper.make_model(
        graph, opset_imports=opsets, ir_version=_IR_VERSION, producer_name="rbfga"
    )
    onnx.helper.set_model_props(exported, {"inputs": json.dumps(model.input_names_.tolist())})
    with atomic_write(path) as file:
        file.write(exported.SerializeToString())
