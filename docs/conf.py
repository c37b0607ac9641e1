"""The site: `sphinx-build -W -c docs . build/site`, from the project's root.

Sphinx reads the pages where they lie, so that a link works both there and in the repository.
"""

import shutil

import rbfga

project = "rbfga"
release = rbfga.__version__

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
root_doc = "README"
include_patterns = ["*.md", "docs/*.md", "docs/reference/*.rst"]
exclude_patterns = [".*", "build"]
myst_heading_anchors = 4

default_role = "literal"  # Docstrings mark code with single backticks.
autodoc_default_options = {"members": True}
autodoc_member_order = "bysource"
autodoc_typehints = "none"  # The docstrings give the types.
napoleon_custom_sections = [("Attributes", "params_style")]
napoleon_use_param = napoleon_use_rtype = False
smartquotes_action = "D"  # Only dashes, since quoted values are code.

html_theme = "furo"
html_title = f"rbfga {release}"
html_copy_source = html_show_copyright = False

SIDEBAR = {
    "Guides": [
        "docs/getting-started",
        "docs/surrogate",
        "docs/table-to-c",
        "docs/index-and-palette",
        "docs/operators",
    ],
    "Topics": [
        "docs/columns",
        "docs/uncertainty",
        "docs/codebooks",
        "docs/large-data",
        "docs/experiments",
        "docs/command",
        "docs/api",
        "docs/formats",
    ],
    "Reference": [
        "docs/reference/regressor",
        "docs/reference/classifier",
        "docs/reference/quantizer",
        "docs/reference/models",
        "docs/reference/plots",
        "docs/reference/evolution",
        "docs/reference/experiments",
    ],
    "Background": ["docs/algorithms", "docs/benchmarks", "docs/findings"],
    "Development": ["CONTRIBUTING", "docs/architecture", "CHANGELOG"],
}


def add_sidebar(_app, page, source):
    """Here and not in the README, which stays plain Markdown."""
    if page == root_doc:
        for caption, pages in SIDEBAR.items():
            lines = "```{toctree}", ":hidden:", f":caption: {caption}", *pages, "```"
            source[0] += "\n" + "\n".join(lines) + "\n"


def skip_inherited(_app, _kind, name, member, _skip, _options):
    """Leave out scikit-learn's methods, and fitted attributes, which their class describes."""
    is_foreign = (getattr(member, "__module__", None) or "").startswith(("sklearn", "builtins"))
    return True if is_foreign or name.endswith("_") else None


def write_front_page(app, error):
    if not error and app.builder.name == "html":
        shutil.copy(app.outdir / f"{root_doc}.html", app.outdir / "index.html")


def setup(app):
    app.connect("source-read", add_sidebar)
    app.connect("autodoc-skip-member", skip_inherited)
    app.connect("build-finished", write_front_page)
