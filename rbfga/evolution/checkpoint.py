"""A run as a file."""

import time
from pathlib import Path
from typing import Any

import numpy as np

from rbfga._utils import container
from rbfga._utils.files import PathLike, check_writable

from .loop import Generation
from .population import Individual, Population
from .run import Run

_LEAST_INTERVAL = 1.0  # Seconds between writes.
_WORK_PER_WRITE = 20  # So that writing takes at most a twentieth of a run.


class Checkpoint:
    """Keeps a run in a file. `identity` describes its data and settings, which must not change."""

    def __init__(self, path: PathLike, identity: dict[str, Any]) -> None:
        self._path, self._identity = Path(path), identity
        self._due = 0.0
        check_writable(path)

    def load(self) -> Run | None:
        if not self._path.exists():
            return None
        with container.read(self._path, "checkpoint") as (header, arrays):
            for name, stored in header["identity"].items():
                if stored != self._identity[name]:
                    change = f"{name}={stored!r}, not {self._identity[name]!r}"
                    raise ValueError(
                        f"it was made with {'different data' if name == 'data' else change}"
                    )
            run = Run(header["seed"], progress=tuple(header["progress"]))
            run.records.frombytes(arrays["history"].astype(np.float64).tobytes())
            for length, error in header["champions"]:
                run.champions[length] = Individual(
                    arrays[f"champion/{length}/blocks"], error, arrays[f"champion/{length}/traits"]
                )
            for number, (index, evaluations) in enumerate(header["islands"]):
                *genes, errors, scores = (arrays[name] for name in _island_arrays(number))
                population = Population(*genes)
                if (
                    not population.lengths.shape
                    == errors.shape
                    == scores.shape
                    == population.blocks.shape[:1]
                ):
                    raise ValueError("its arrays do not match")
                run.islands.append(Generation(index, population, errors, scores, evaluations))
            return run

    def save_if_due(self, run: Run) -> None:
        if time.monotonic() >= self._due:
            self.save(run)

    def save(self, run: Run) -> None:
        run, began = run.before_deadline or run, time.monotonic()
        header = {
            "identity": self._identity,
            "seed": run.seed,
            "progress": run.progress,
            "champions": [(length, champion.error) for length, champion in run.champions.items()],
            "islands": [(island.index, island.evaluations) for island in run.islands],
        }
        arrays = {"history": np.array(run.records)}
        for length, champion in run.champions.items():
            arrays[f"champion/{length}/blocks"] = champion.blocks
            arrays[f"champion/{length}/traits"] = champion.traits
        for number, island in enumerate(run.islands):
            values = *vars(island.population).values(), island.errors, island.scores
            arrays |= zip(_island_arrays(number), values, strict=True)
        container.write(self._path, "checkpoint", header, arrays)
        ended = time.monotonic()
        self._due = ended + max(_LEAST_INTERVAL, _WORK_PER_WRITE * (ended - began))


def _island_arrays(number: int) -> list[str]:
    return [
        f"island/{number}/{name}" for name in ("blocks", "lengths", "traits", "errors", "scores")
    ]
