"""rbfga show and rbfga export"""

from pathlib import Path
from typing import Any

import click

from . import options
from .output import check_outputs, report


@click.command()
@click.argument("model_file", metavar="MODEL", type=options.INPUT)
@click.option("--plot", type=options.OUTPUT, help="Draw the run in this picture.")
@options.as_json
def show(model_file: Path, plot: Path | None, as_json: bool) -> None:
    """Describe a model."""
    from rbfga.estimators.loading import load
    from rbfga.plots import overview, save

    check_outputs([model_file], [], plot)
    model = load(model_file)
    attributes = ("target_names", "classes", "n_units", "norm", "link", "n_clusters", "inertia")
    facts = {
        "estimator": type(model).__name__,
        "method": model.method,
        "inputs": model.input_names_,
        **{name: getattr(model, f"{name}_") for name in attributes if hasattr(model, f"{name}_")},
        "generations": model.n_iter_ - 1,
        "evaluations": model.history_["evaluations"][-1],
        "seconds": model.history_["seconds"][-1],
    }
    sizes, errors = model.tradeoff_["size"].tolist(), model.tradeoff_["error"]
    sums = {"error_by_size": dict(zip(sizes, errors.tolist(), strict=True))}
    if measure := _mean_errors(model):
        facts[f"{measure[0]}_by_size"] = dict(zip(sizes, measure[1].tolist(), strict=True))
    else:
        facts |= sums
    if hasattr(model, "feature_importances_"):
        shares = zip(model._encoder.names, model.feature_importances_.tolist(), strict=True)
        facts["importances"] = dict(sorted(shares, key=lambda pair: -pair[1]))
    if plot:
        save(overview(model), plot)
    report(
        [
            f"{name.replace('_', ' ').replace('rmse', 'RMSE')}: {_brief(value)}"
            for name, value in facts.items()
        ],
        facts | sums,
        as_json,
    )


@click.command()
@click.argument("model_file", metavar="MODEL", type=options.INPUT)
@click.option(
    "--output", "-o", type=options.OUTPUT, required=True, help="The .c or .onnx file to write."
)
def export(model_file: Path, output: Path) -> None:
    """Write a model as C99 or as ONNX."""
    from rbfga.estimators.loading import load
    from rbfga.io.c_source import export_c
    from rbfga.io.onnx import export_onnx

    is_c = output.suffix.lower() in (".c", ".h")
    check_outputs([model_file], [(output, "C source" if is_c else "an ONNX graph")])
    (export_c if is_c else export_onnx)(load(model_file), output)


def _mean_errors(model: Any) -> tuple[str, Any] | None:
    """The name and the values of a network's errors for one row, if the model knows its rows."""
    if getattr(model, "_total_weight", None) is None:
        return None
    means, m = model.tradeoff_["error"] / model._total_weight, model.network_.n_outputs
    if hasattr(model, "classes_"):
        return ("log_loss" if model.method == "hybrid" else "brier_score"), means
    return ("deviance", means / m) if model.link_ == "log" else ("rmse", (means / m) ** 0.5)


def _brief(value: Any) -> str:
    if isinstance(value, dict):
        value = [f"{key}: {_brief(one)}" for key, one in value.items()]
    if isinstance(value, list) or getattr(value, "shape", None):
        return ", ".join(map(str, value[:30])) + (
            f", … ({len(value)} in all)" if len(value) > 30 else ""
        )
    return f"{value:.6g}" if isinstance(value, float) else str(value)
