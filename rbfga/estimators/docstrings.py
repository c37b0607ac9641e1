"""The parts of the estimators' docstrings that they share."""

import textwrap
from typing import TypeVar

T = TypeVar("T")

_PARTS = {
    "network_parameters": """
n_units : int, (int, int) or "auto", default="auto"
    The number of units, or the bounds within which to choose it.
norm : {"auto", "euclidean", "diagonal", "full"}, default="auto"
    The kind of each unit's norm.
method : {"hybrid", "genetic", "three_step", "gradient"} or callable, default="hybrid"
    The hybrid GA, the published GA, or one of the two classical methods. Your own is a
    subclass of `NetworkProblem`, or makes an `Algorithm` from such a problem.
error : callable, optional
    `error(network, X, y, weights)` gives the number that the published GA, or your own method,
    minimises in place of the SSE. `y` is (rows, outputs), and one-hot for a classifier.
standardize : bool, default=True
    Whether the search sees each input divided by its own standard deviation.
quantizer : {"lloyd", "kohonen", "genetic", "hybrid"}, default="lloyd"
    The codebook method that places the centres in three-step learning. It gets the GA's
    settings, `n_generations`, `patience` and `max_evaluations`.
init : Network, optional
    A network to start from, such as another model's `network_`.
""",
    "shared_parameters": """
ignore : list of str or int, optional
    Columns to leave out, by name or by position from 0.
categorical : list of str or int, optional
    Columns to read as categories, whatever they look like.
canonical : bool, default=False
    Whether the published GA keeps its blocks in order. Other methods only sort their result.
population_size : int, optional
    The individuals on all islands together. Like the GA's other settings, it is left to the
    method by default, and the classical methods ignore it.
selection : {"roulette", "tournament", "rank"} or callable, optional
    How parents are drawn. `selection(candidates, count, context)` returns their positions.
survival : callable, optional
    `survival(candidates, count, context)` returns the positions of the next generation, among
    the parents followed by their children. It takes the place of the elite.
n_children : int, optional
    With `survival`, the children of a generation. By default, `population_size`.
crossover : callable, optional
    For the published GA: `crossover(father, mother, context)` returns one child's blocks.
mutation : callable, optional
    For the published GA: `mutation(blocks, context)` returns a mutant's blocks.
tournament_size : int, optional
    The individuals that compete in a tournament.
crossover_rate : float, optional
    A child's chance of having two parents.
mutation_rate : float, optional
    A child's chance of a mutation.
resize_rate : float, optional
    The share of the published GA's mutations that add or drop a block, if the size can vary.
elite_fraction : float, optional
    The share of the best individuals, at least one, that pass on unchanged.
max_error : float, optional
    C in the roulette's fitness F = C − error. By default, the population's largest error.
length_penalty : float, optional
    What each block adds to the error, if the size can vary. By default it follows the data.
n_islands : int, default=1
    The number of parts that the population evolves in.
migration_interval : int, optional
    The generations between the islands' exchanges.
n_generations : int, optional
    The most generations after the first. By default it is left to the method.
patience : int, "auto" or None, default="auto"
    The generations to go on without a gain. None never stops early.
max_time : float, optional
    The most seconds, without compiling. It lifts the default `n_generations`, and makes the
    default `patience` ten times as long.
max_evaluations : int, optional
    The most individuals to score. It lifts the default `n_generations` and `patience`, so that
    runs with other settings get the same budget.
dtype : {"float32", "float64"}, optional
    The precision of the search, by default left to the method. Results are float64.
device : {"cpu", "cuda"}, default="cpu"
    Where `method="genetic"` scores its populations.
warm_start : bool, default=False
    Whether a second `fit` goes on from the first. On other data or settings, it starts from
    the fitted model.
random_state : int, Generator or RandomState, optional
    Without `max_time`, a seed gives the same model on any number of threads.
n_jobs : int, optional
    The number of threads. By default, all cores.
verbose : int, default=0
    1 shows a progress bar on a terminal.
""",
    "network_attributes": """
centers_ : ndarray of shape (units, inputs)
    The units' centres. Like all the arrays, they are in the user's units, and are changed by
    assigning a whole array.
widths_ : ndarray of shape (units,)
    The units' widths.
precisions_ : ndarray of shape (units, inputs, inputs)
    The matrices Σ⁻¹ of the units' norms.
weights_ : ndarray of shape (units, outputs)
    The units' weights.
linear_coef_ : ndarray of shape (inputs, outputs)
    The linear term.
intercept_ : ndarray of shape (outputs,)
    The constant term.
network_ : Network
    All of those together.
n_units_ : int
    The size that was chosen.
norm_ : str
    The norm that was chosen, in the units of the search.
feature_importances_ : ndarray of shape (columns,)
    Each column's share of how much the outputs change when a column is shuffled.
target_names_ : ndarray of str
    The targets' names, if `y` had any.
""",
    "shared_attributes": """
input_names_ : ndarray of str
    The names of the inputs that the columns became.
n_features_in_ : int
    The number of columns in `X`.
feature_names_in_ : ndarray of str
    Their names, if they had any.
history_ : dict of ndarray
    A row for each generation.
tradeoff_ : dict of ndarray
    The error of the best model of each size that the search met.
n_iter_ : int
    The number of generations, the first included.
""",
    "X": """
X : data frame or array-like of shape (rows, columns)
    A pandas or polars frame may hold numbers, text, categories, booleans, dates and empty cells.
    For `fit`, rows beyond memory may be a mapped array, the path of a Parquet or .npy file, or a
    Dask array or frame. Only then may `y` name columns of `X`.
""",
    "new_X": """
X : data frame or array-like of shape (rows, columns)
    Rows like the training rows. Named columns are found by their names, in any order.
    A mapped array or the path of a Parquet or .npy file is read in chunks. For a Dask array or
    frame, an array of results is lazy.
""",
    "sample_weight": """
sample_weight : array-like of shape (rows,), optional
    The weight of each row.
""",
    "run_parameters": """
checkpoint : path, optional
    A file to keep the run in, and to resume from if it exists.
client : distributed.Client or str, optional
    A Dask cluster, or its scheduler's address, on which to run the islands. If `X` is a Dask
    collection, the cluster works on its rows instead.
""",
}


def documented(thing: T) -> T:
    """Replace each line of a docstring that is `$name` by the shared part of that name."""
    if thing.__doc__:  # Python -OO drops them.
        lines = (_filled(line) for line in thing.__doc__.split("\n"))
        thing.__doc__ = "\n".join(lines)
    return thing


def _filled(line: str) -> str:
    indent, dollar, name = line.partition("$")
    return textwrap.indent(_PARTS[name].strip(), indent) if dollar else line
