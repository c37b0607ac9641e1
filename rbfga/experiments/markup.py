"""A report as plain text, Markdown or LaTeX. Users' names stay text in each."""

import re
import unicodedata
from collections.abc import Callable

from .report import Report, Table

_LATEX_SIGNS = {
    **{sign: f"\\{sign}" for sign in "#$%&_{}"},
    # In braces, so that they make no ligature and are no argument of the line break before them.
    **{sign: f"{{{sign}}}" for sign in "[]*`"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "|": r"\textbar{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    '"': r"\texttt{\char34}",
    "−": "$-$",
    "–": "{--}",
    "∞": r"$\infty$",
    "≤": r"$\leq$",
    "≥": r"$\geq$",
    "≈": r"$\approx$",
}
# pdfLaTeX knows these letters only as formulas, and names such as (μ + λ) are common.
_GREEK = {
    letter: unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")
    for letter in "αβγδεζηθικλμνξπρστυφχψω"
}
_GREEK |= {letter: _GREEK[letter.lower()].title() for letter in "ΓΔΘΛΞΠΣΦΨΩ"}
_LATEX = str.maketrans(_LATEX_SIGNS | {sign: f"$\\{name}$" for sign, name in _GREEK.items()})
_LATEX_TABLE = r"""\begin{table}[htbp]
\centering\small\setlength{\tabcolsep}{4pt}\setlength{\belowcaptionskip}{6pt}
\caption{%s}
\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%%
\begin{tabular}{%s}
\toprule
%s
\midrule
%s
\bottomrule
\end{tabular}}
\end{table}"""


def as_text(report: Report) -> str:
    tables = [
        "\n".join([_one_line(table.caption), *("  ".join(row).rstrip() for row in _rows(table))])
        for table in report.tables
    ]
    text = "\n\n".join([*tables, "\n".join(map(_one_line, report.notes))])
    return text.replace("  ∞", "inf")  # Not every terminal's encoding has that sign.


def as_markdown(report: Report) -> str:
    blocks = []
    for table in report.tables:
        header, *body = _rows(table, _markdown)
        rule = ["-" * len(header[0]), *(":".rjust(len(name), "-") for name in header[1:])]
        lines = [f"| {' | '.join(row)} |" for row in (header, rule, *body)]
        blocks += [_markdown(table.caption), "\n".join(lines)]
    return "\n\n".join([*blocks, "\n".join(map(_markdown, report.notes))]) + "\n"


def as_latex(report: Report) -> str:
    blocks = [r"% Needs \usepackage{booktabs,graphicx}."]
    for table in report.tables:
        header, *body = (" & ".join(row) + r" \\" for row in _rows(table, _latex))
        sides = "l".ljust(len(table.columns), "r")
        caption = _latex(table.caption).replace(r"The E\_VQ", r"The $E_\mathrm{VQ}$", 1)
        blocks.append(_LATEX_TABLE % (caption, sides, header, "\n".join(body)))
    return "\n\n".join([*blocks, "\n".join(map(_latex, report.notes))]) + "\n"


def _one_line(text: str) -> str:
    return "".join(
        " " if unicodedata.category(sign) in ("Cc", "Zl", "Zp") else sign for sign in text
    )


def _markdown(text: str) -> str:
    # Within a word, an underscore is no markup.
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", _one_line(text))


def _latex(text: str) -> str:
    pieces = re.split(r"(?<=-)(?=-)|(?<=,)(?=,)|(?<=')(?=')", _one_line(text))
    # Doubled, those signs would be set as one.
    return "{}".join(unicodedata.normalize("NFC", piece).translate(_LATEX) for piece in pieces)


def _rows(table: Table, escape: Callable[[str], str] = _one_line) -> list[tuple[str, ...]]:
    """The header and the rows, padded so that the columns line up."""
    columns = []
    for index, (name, cells) in enumerate(table.columns.items()):
        texts = [escape(text) for text in (name, *cells)]
        pad = str.rjust if index else str.ljust
        columns.append([pad(text, max(map(len, texts))) for text in texts])
    return list(zip(*columns, strict=True))
