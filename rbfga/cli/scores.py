"""What `rbfga fit` says of a model's predictions for held-out rows."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rbfga.io.dataset import Dataset

_MOST_LISTED_CLASSES = 30


def measure(model: Any, training: "Dataset", held_out: "Dataset") -> dict[str, Any]:
    """A figure that the rows cannot give, such as the R² of a constant, is None."""
    import numpy as np

    errors = held_out.errors(model.predict(held_out.X))
    trivial, facts = held_out.errors(training.trivial_guess()), {"rows": len(held_out)}
    if held_out.task == "classification":
        accuracy = {"metric": "accuracy", "model": 1 - errors, "baseline": 1 - trivial}
        return facts | accuracy | _class_scores(model, held_out)
    spreads = held_out.errors(held_out.trivial_guess())
    is_constant = np.atleast_1d(np.ptp(np.asarray(held_out.y), axis=0) == 0)
    pairs = zip(errors, spreads, is_constant, strict=True)
    r2 = [None if constant else 1 - (error / spread) ** 2 for error, spread, constant in pairs]
    return facts | {"metric": "RMSE", "model": errors, "baseline": trivial, "r2": r2}


def _class_scores(model: Any, held_out: "Dataset") -> dict[str, Any]:
    """The AUC is the mean over the classes of each one's against the rest."""
    import numpy as np
    from sklearn.metrics import roc_auc_score

    actual, classes = np.asarray(held_out.y, str), model.classes_.astype(str)
    logs, is_actual = model.predict_log_proba(held_out.X), actual[:, None] == classes
    is_right = classes[logs.argmax(axis=1)] == actual
    areas = [
        roc_auc_score(own, scores)
        for own, scores in zip(is_actual.T, logs.T, strict=True)
        if 0 < own.sum() < len(own)
    ]
    return {
        "log_loss": -logs[is_actual].mean() if is_actual.any(axis=1).all() else None,
        "auc": np.mean(areas) if areas else None,
        "recall": {name: is_right[actual == name].mean() for name in np.unique(actual).tolist()},
    }


def lines(targets: list[str], scores: dict[str, Any]) -> list[str]:
    is_classification = "recall" in scores
    guess = "the commonest class" if is_classification else "the mean"
    text = []
    for j, name in enumerate(targets):
        r2 = "" if is_classification else f", R² {_figure(scores['r2'][j], 5)}"
        text.append(
            f"Held-out {scores['metric']} of {name!r} on {scores['rows']} rows: "
            f"{scores['model'][j]:.4g} (always guessing {guess}: {scores['baseline'][j]:.4g}){r2}"
        )
    if is_classification:
        worst = sorted(scores["recall"].items(), key=lambda pair: pair[1])
        recalls = [f"{name!r} {_figure(share)}" for name, share in worst[:_MOST_LISTED_CLASSES]]
        text += [
            f"Log loss {_figure(scores['log_loss'])}, AUC {_figure(scores['auc'])}",
            f"Recall, from the least: {', '.join(recalls)}"
            + (f", … ({len(worst)} in all)" if len(worst) > len(recalls) else ""),
        ]
    return text


def _figure(value: float | None, digits: int = 3) -> str:
    return "undefined" if value is None else f"{value:.{digits}g}"
