"""A file's name must not promise another format than it holds."""

from pathlib import Path

from .files import PathLike

# Any other suffix, or none, is the user's to choose.
_KNOWN = {
    *(".csv", ".tsv", ".tab", ".txt", ".dat", ".data", ".gz", ".bz2", ".xz", ".zip"),
    *(".xlsx", ".xlsm", ".xls", ".ods", ".parquet", ".pq", ".feather", ".npy", ".npz", ".arff"),
    *(".json", ".toml", ".yaml", ".yml", ".xml", ".html", ".md", ".pdf", ".doc", ".docx"),
    *(".png", ".jpg", ".jpeg", ".gif", ".bmp", ".tif", ".tiff", ".webp", ".svg"),
    *(".py", ".ipynb", ".c", ".h", ".onnx", ".rbfga"),
}
_FITTING = {
    "a model": (".rbfga", ".zip"),
    "a checkpoint": (".checkpoint", ".rbfga", ".zip"),
    "an ONNX graph": (".onnx",),
    "C source": (".c", ".h"),
    "delimited text": (".csv", ".tsv", ".tab", ".txt", ".dat", ".data"),
}


def check_suffix(path: PathLike, content: str) -> None:
    """Refuse to write `content` under the suffix of another format."""
    suffix, fitting = Path(path).suffix.lower(), _FITTING[content]
    if suffix in _KNOWN and suffix not in fitting:
        raise ValueError(
            f"cannot write {path}: it would hold {content}, not {suffix}; "
            f"end its name with {fitting[0]}"
        )
