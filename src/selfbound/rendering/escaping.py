"""Keeping users' text as text in Markdown, HTML, LaTeX and spreadsheets."""

import html
import re
import unicodedata

from selfbound.rendering.formulas import GREEK, mathml, rendered

_PLAIN_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
# An underscore between letters or digits cannot open emphasis, so `first_order` stays readable.
_MARKDOWN_SPECIAL = re.compile(r"[\\`*\[\]|$~#]|(?<![^\W_])_|_(?![^\W_])")
_STEERING = re.compile(r"[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]|\r(?!\n)")

_MATH = {"±": "pm", "≤": "leq", "≥": "geq", "×": "times", "†": "dagger", "‡": "ddagger", **GREEK}
_LATEX = {
    **{character: "\\" + character for character in "&%$#_{}"},
    **{character: f"$\\{command}$" for character, command in _MATH.items()},
    # At the start of a row these would be read as arguments of the line break before it.
    **{character: "{" + character + "}" for character in "[]*"},
    **{character: f"${character}$" for character in "<>|"},
    "\\": r"$\backslash$",
    "~": r"\~{}",
    "^": r"\^{}",
    "`": r"\`{}",
    "-": "-{}",
    "$": r"{\char36}",
    "−": "$-$",
    "–": "--",
    "½": "1/2",
    "²": "$^2$",
    "§": r"\S{}",
    "ß": r"\ss{}",
    "ø": r"\o{}",
    "’": "'",
}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True))


def spreadsheet_text(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    runs = text.lstrip().startswith(("=", "+", "-", "@")) and not _PLAIN_NUMBER.fullmatch(text)
    return "'" + text if runs else text


def visible_text(text: str) -> str:
    """Spell out the characters that steer a terminal, or turn the text around them round."""
    return _STEERING.sub(lambda found: ascii(found[0])[1:-1], text)


def html_text(text: str) -> str:
    return rendered(text, html.escape, mathml)


def markdown_text(text: str) -> str:
    def escaped(part: str) -> str:
        return _MARKDOWN_SPECIAL.sub(r"\\\g<0>", part).replace("&", "&amp;").replace("<", "&lt;")

    return rendered(" ".join(text.split()), escaped, "${}$".format)


def latex_text(text: str) -> str:
    """ASCII that pdflatex sets with its default fonts. Other scripts appear as code points."""
    characters = unicodedata.normalize("NFC", " ".join(text.split()))
    return rendered(characters, lambda part: "".join(map(_latex_character, part)), "${}$".format)


def _latex_character(character: str) -> str:
    if character in _LATEX:
        return _LATEX[character]
    if character.isascii() and character.isprintable():
        return character
    letter, *marks = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and letter.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{letter}}}"
    return f"(U+{ord(character):04X})"
