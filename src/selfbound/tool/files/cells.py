"""What one cell says: its text, its number or its date. Nothing here looks at other cells."""

import re
import unicodedata
from contextlib import suppress
from datetime import datetime, timedelta
from decimal import Decimal

# These mean "no value" among numbers and dates. Among text, "NA" may be Namibia.
MISSING_WORDS = frozenset(
    {"", "na", "n/a", "n.a.", "<na>", "nan", "nat", "null", "none", "\\n", "?", ".", "-", "--", "–"}
    | {"—", "#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
)

_INVISIBLE = re.compile("[\0\u200b\ufeff]")
_PLAIN_NUMBER = re.compile(r"[+-]?(\d{1,30}\.?\d{0,30}|\.\d{1,30})([eE][+-]?\d{1,2})?", re.ASCII)
_AMOUNT = re.compile(
    r"(?P<sign>[+-]?)(?P<before>[$€£¥₹] ?)?(?P<late_sign>-?)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?[.,]?(?:[eE][+-]?\d+)?)"
    r"(?P<minus>-?) ?(?P<after>[%$€£¥₹]|°?[^\W\d_]{1,5}(?:/[^\W\d_]{1,3})?[23]?|°)?"
)
_DIGITS = {
    name: re.compile(
        rf"(?:\d*|[1-9]\d{{0,2}}(?:[{group}' ]\d{{2,3}})*[{group}' ]\d{{3}})"
        rf"(?:[{mark}]\d*)?(?:[eE][+-]?\d+)?"
    )
    for name, mark, group in (("point", ".", ","), ("comma", ",", "."))
}
_TO_PYTHON = {"point": str.maketrans("", "", ",' "), "comma": str.maketrans(",", ".", ".' ")}
# A thousand times larger with one decimal mark than with the other.
AMBIGUOUS_NUMBER = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    r"(?:\d{4}[-/.]\d\d?[-/.]\d\d?|(?P<first>\d\d?)[-/.](?P<second>\d\d?)[-/.]\d{4}"
    r"|(?P<short_first>\d\d?)/(?P<short_second>\d\d?)/\d\d"
    rf"|\d\d?[ -]{_MONTH}[ -]\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}})(?:,?[ t]\d\d?:\d\d.{{0,20}})?",
    re.IGNORECASE,
)
_DURATION = re.compile(r"(?:([+-]?\d{1,5}) days?,? ?)?\+?(?:(\d{1,6}):(\d\d):(\d\d(?:\.\d+)?))?")
DAY_ZERO = datetime(1899, 12, 30)  # of spreadsheets
SERIAL_DAYS = 3_000, 80_000  # the years 1908 to 2118


def tidy(cell: str) -> str:
    """The cell without the differences that nobody can see."""
    if not cell.isascii() or "\0" in cell:
        cell = unicodedata.normalize("NFC", _INVISIBLE.sub("", cell))
    return " ".join(cell.split())


def loose(name: str) -> str:
    return tidy(name).casefold()


def canonical(cell: str, *, fold: bool) -> str:
    """One spelling for a category or a label. With ``fold``, Yes is yes and +1.0 is 1."""
    cell = tidy(cell)
    if not fold:
        return cell
    if not _PLAIN_NUMBER.fullmatch(cell):
        return cell.casefold()
    number = Decimal(cell)
    return str(int(number)) if number == int(number) else f"{number:f}".rstrip("0")


def amount(cell: str, decimal: str) -> tuple[float, str] | None:
    """The number and unit in a tidy cell such as ``-1.5``, ``($1,200)`` or ``12,5 kg``."""
    if decimal == "point" and _PLAIN_NUMBER.fullmatch(cell):
        return float(cell), ""
    if len(cell) > 100:
        return None
    cell = unicodedata.normalize("NFKC", cell).replace("−", "-").replace("’", "'")
    if cell.startswith("(") and cell.endswith(")"):
        cell = "-" + cell[1:-1]
    parts = _AMOUNT.fullmatch(cell)
    if not parts or not _DIGITS[decimal].fullmatch(parts["digits"]):
        return None
    sign = parts["sign"] + parts["late_sign"] + parts["minus"]
    if len(sign) > 1:
        return None
    unit = (parts["before"] or "").strip() + (parts["after"] or "")
    return float(sign + parts["digits"].translate(_TO_PYTHON[decimal])), unit


def is_number(cell: str) -> bool:
    return bool(amount(tidy(cell), "point") or amount(tidy(cell), "comma"))


def is_date(cell: str) -> bool:
    return _DATE.fullmatch(cell) is not None


def date_orders(cell: str) -> set[str]:
    """The orders that fit a date. One that reads the same in both gives the empty set."""
    parts = _DATE.fullmatch(cell)
    numbers = [int(number) for number in parts.groups() if number] if parts else []
    if len(set(numbers)) < 2:
        return set()
    return {order for order, month in zip(("mdy", "dmy"), numbers, strict=True) if month <= 12}


def moment(cell: str, order: str | None) -> datetime | None:
    from dateutil import parser

    if not is_date(cell) or (date_orders(cell) and order not in date_orders(cell)):
        return None
    with suppress(ValueError):
        return datetime.fromisoformat(cell)  # many times faster
    day_first = order == "dmy" and not cell[:4].isdigit()
    try:
        found = parser.parse(cell, dayfirst=day_first, ignoretz=True)
    except (ValueError, OverflowError):
        return None
    return found


def day_number(cell: str, order: str | None) -> float | None:
    """Days as spreadsheets count them, by the clock that the cell shows."""
    found = moment(cell, order)
    if found is None:
        return None
    return (found.replace(tzinfo=None) - DAY_ZERO).total_seconds() / 86_400


def serial_day(cell: str) -> float | None:
    """The number that a spreadsheet saves for a date that has lost its format."""
    for found in (amount(cell, "point"), amount(cell, "comma")):
        if found and not found[1] and SERIAL_DAYS[0] < found[0] < SERIAL_DAYS[1]:
            return found[0]
    return None


def duration(cell: str) -> timedelta | None:
    """As pandas, Python and spreadsheets write one: ``2 days 01:30:00``, or ``49:30:00``."""
    if not cell or not (parts := _DURATION.fullmatch(cell)):
        return None
    days, hours, minutes, seconds = map(float, parts.groups("0"))
    return timedelta(days, seconds, minutes=minutes, hours=hours)
