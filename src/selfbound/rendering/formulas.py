"""Formulas in a title, such as ``$2r$``, while all other text stays text.

`with_formulas` puts each formula between two of Unicode's noncharacters. So a title is a plain
string all the way, and a dollar sign anywhere else means nothing. Each output format then sets
the marked parts in its own way, after it has checked them again.
"""

import html
import re
import warnings
from collections.abc import Callable
from functools import cache

from selfbound.errors import require_extra

_OPEN, _CLOSE, _SPACE = "\ufdd0", "\ufdd1", "\ufdd2"  # no line breaks at this space
_MARKED = re.compile(f"{_OPEN}([^{_OPEN}{_CLOSE}]*){_CLOSE}")
_IN_DOLLARS = re.compile(r"(?<!\\)\$([^$]+)(?<!\\)\$")
_COMMAND = re.compile(r"\\([A-Za-z]+|.)")

_LETTERS = """alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma
tau upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"""
GREEK = dict(zip("αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ", _LETTERS.split(), strict=True))
# What LaTeX without packages, Matplotlib and browsers can all set. None reads or defines anything.
_OTHERS = """varepsilon vartheta varphi ell infty partial nabla prime star ast circ cdot times pm mp
leq geq neq approx sim simeq propto in subset cup cap wedge vee to rightarrow leftarrow mid vert
Vert langle rangle lfloor rfloor lceil rceil left right sum prod int frac sqrt hat widehat bar
overline tilde widetilde vec dot mathrm mathbf mathit mathsf mathtt mathcal mathbb log ln exp min
max inf sup lim ldots cdots quad , ; ! { } |"""
_COMMANDS = {*GREEK.values(), *_OTHERS.split()}
_SYNONYMS = {"le": "leq", "ge": "geq", "ne": "neq", "|": "Vert"}
_SYNONYMS |= dict.fromkeys(["text", "textrm", "operatorname"], "mathrm")
_SIGNS = {**GREEK, "|": "vert", "*": "ast", "≤": "leq", "≥": "geq", "±": "pm", "×": "times"}
_CHARACTERS = re.compile(r"[A-Za-z0-9 +\-/=()\[\],.;:!'<>^_{}]*")


def with_formulas(title: str) -> str:
    """Mark what stands between dollar signs. What cannot be set stays text, with a warning."""

    def marked(found: re.Match[str]) -> str:
        tex = _normalised(found[1])
        if problem := _problem(tex):
            warnings.warn(f"The title {title!r} keeps {found[0]} as text: {problem}.", stacklevel=3)
            return found[0]
        return _OPEN + tex.replace(" ", _SPACE) + _CLOSE

    return _IN_DOLLARS.sub(marked, title).replace(r"\$", "$")


def rendered(text: str, escape: Callable[[str], str], formula: Callable[[str], str]) -> str:
    """``text`` with each marked formula through ``formula``, and all else through ``escape``."""
    parts = _MARKED.split(text)
    for index, part in enumerate(parts):
        tex = part.replace(_SPACE, " ")
        parts[index] = formula(tex) if index % 2 and not _problem(tex) else escape(tex)
    return "".join(parts)


def as_typed(text: str) -> str:
    """With dollar signs again, for a CSV file or a message."""
    return rendered(text, str, "${}$".format)


def printed_length(text: str) -> int:
    """About how many characters wide it is."""
    return len(rendered(text, str, lambda tex: re.sub(r"[{}^_ ]", "", _COMMAND.sub("x", tex))))


@cache
def mathml(tex: str) -> str:
    require_extra("A formula in a title", "latex2mathml")
    from xml.etree import ElementTree

    from latex2mathml.converter import convert_to_element

    element = convert_to_element(tex)
    for each in element.iter():  # it holds character references as text
        each.text = each.text and html.unescape(each.text)
    return ElementTree.tostring(element, encoding="unicode")


def _normalised(tex: str) -> str:
    tex = _COMMAND.sub(lambda found: f"\\{_SYNONYMS.get(found[1], found[1])} ", tex)
    tex = "".join(f"\\{_SIGNS[c]} " if c in _SIGNS else c for c in tex.replace("−", "-"))
    tex = re.sub(r" (?![A-Za-z])", "", " ".join(tex.split()))
    # Where Markdown has no formulas, these would start a tag or a link.
    return tex.replace("<", "< ").replace("](", "] (").strip()


@cache
def _problem(tex: str) -> str | None:
    """Why a formula cannot be set, or None."""
    if unknown := [name for name in _COMMAND.findall(tex) if name not in _COMMANDS]:
        return f"\\{unknown[0]} is not among the commands that every format can set"
    # TeX reads ^^5c as a backslash.
    if not _CHARACTERS.fullmatch(_COMMAND.sub("", tex)) or re.search(r"\^\^|<[^ ]|\]\(", tex):
        return "it has a character that not every format can set"
    require_extra("A formula in a title", "matplotlib")
    from matplotlib.mathtext import MathTextParser

    try:
        MathTextParser("path").parse(f"${tex}$")
    except (ValueError, RecursionError):
        return "it is no complete formula; check its braces"
    return None
