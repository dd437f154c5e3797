"""Sphinx's settings. `scripts/docs` builds the site."""

from docutils import nodes
from latex2mathml.converter import convert

from selfbound import __version__

project = html_title = "selfbound"
release = __version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "sphinx.ext.napoleon"]

myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 4
autodoc_typehints = "none"  # the docstrings give the types in words
autodoc_member_order = "bysource"
# scikit-learn adds these to every estimator, with links into its own manual.
autodoc_default_options = {"exclude-members": "set_fit_request, set_score_request"}
autosummary_generate = False
napoleon_use_ivar = True
napoleon_use_rtype = False
default_role = "code"

html_theme = "furo"
html_static_path = ["static"]
html_css_files = ["formulas.css"]
html_show_copyright = False
html_math_renderer = "mathml"


def _as_mathml(display):
    def visit(writer, node):
        formula = convert(node.astext(), display=display)
        writer.body.append(f'<div class="math">{formula}</div>' if display == "block" else formula)
        raise nodes.SkipNode

    return visit, None


def setup(app):
    # Browsers draw MathML themselves, so the site needs no script from another host.
    app.add_html_math_renderer("mathml", _as_mathml("inline"), _as_mathml("block"))
