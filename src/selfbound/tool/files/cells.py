"""What one cell says: its text, its number or its date. Nothing here looks at other cells."""

import re
import unicodedata
from contextlib import suppress
from datetime import datetime, timedelta
from decimal import Decimal

# These mean "no value" among numbers and dates. Among text, "NA" may be Namibia.
MISSING_WORDS = frozenset(
    {"", "na", "n/a", "n.a.", "<na>", "nan", "nat", "null", "none", "\\n", "?", ".", "-", "--", "–"}
    | {"—", "#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!"}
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

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
_DAY, _YEAR = r"\d\d?(?:st|nd|rd|th)?", r"(?:19|20)\d\d"
_DATE = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?(?:(?:\d{4}[-/.]\d\d?[-/.]\d\d?"
    r"|(?P<first>\d\d?)[-/.](?P<second>\d\d?)[-/.](?P<year>\d{4})"
    r"|(?=\d+/\d+/|\d\d\.\d\d\.|[0-3]\d-[0-3]\d-)"
    r"(?P<short_first>\d\d?)[-/.](?P<short_second>\d\d?)[-/.]\d\d"
    rf"|{_DAY}\.?[ /-]?{_MONTH},?[ /-]?(?:\d\d){{1,2}}|{_MONTH}[ -]{_DAY},?[ -]\d{{4}}"
    rf"|\d{{4}}[ -]{_MONTH}[ -]\d\d?|\d{{4}}[年년] ?\d\d?[月월] ?\d\d?[日일]|{_YEAR}\d{{4}}(?= ))"
    r"(?:,?[ t:](?P<clock>\d\d?:\d\d.{0,20}))?"
    rf"|{_MONTH} \d\d? \d\d:\d\d:\d\d(?: [a-z]{{1,5}}| [+-]\d{{4}})? \d{{4}}"  # of Unix and Java
    rf"|{_YEAR}\d{{4}}t\d{{6}}z?)",
    re.IGNORECASE,
)
_PERIODS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"(?P<year>{_YEAR})(?:[-/年]|-?m)(?P<month>0?[1-9]|1[0-2])月?",
        rf"(?P<month>0?[1-9]|1[0-2])[-/](?P<year>{_YEAR})",
        rf"(?P<name>{_MONTH})(?:,?[ -]?(?P<year>{_YEAR})|-(?P<short_year>\d\d))",
        rf"(?P<year>{_YEAR})[ -]?(?P<name>{_MONTH})",
        rf"(?P<year>{_YEAR})[ /-]?q(?P<quarter>[1-4])",
        rf"q(?P<quarter>[1-4])[ /-]?(?P<year>{_YEAR})",
        rf"(?P<quarter>[1-4])q[ /-]?(?P<year>{_YEAR})",
        rf"(?P<year>{_YEAR})-?w(?P<week>0[1-9]|[1-4]\d|5[0-3])",
    )
]
_PLAIN_CLOCK = re.compile(r"\d\d?:\d\d(:\d\d)?")
_SAS_DATE = re.compile(r"^(\d\d?)/?([a-z]{3})/?(\d+):?", re.IGNORECASE)  # or a web server's
_UNITS_OF_DAYS = re.compile(r"[年년月월] ?")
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


def code(cell: str, *, fold: bool) -> str:
    """As ``canonical``, but 1.1 is not 1.10: versions and diagnoses are written so."""
    key = canonical(cell, fold=fold)
    return loose(cell) if fold and "." in key else key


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
    """Whether a tidy cell is a day or a moment, or a week, month or quarter of some year."""
    return _DATE.fullmatch(cell) is not None or _period(cell) is not None


def _period(cell: str) -> datetime | None:
    """The day on which it starts."""
    if len(cell) > 16 or not (
        found := next(filter(None, (p.fullmatch(cell) for p in _PERIODS)), None)
    ):
        return None
    parts = found.groupdict()
    year = int(parts["year"] or datetime.strptime(parts["short_year"], "%y").year)
    if "week" in parts:
        return datetime.fromisocalendar(year, 1, 1) + timedelta(weeks=int(parts["week"]) - 1)
    if "name" in parts:
        return datetime(year, _MONTHS.index(parts["name"][:3].lower()) // 4 + 1, 1)
    return datetime(year, int(parts.get("month") or 3 * int(parts["quarter"]) - 2), 1)


def date_orders(cell: str) -> set[str]:
    """The orders that fit a date. One that reads the same in both gives the empty set."""
    parts = _DATE.fullmatch(cell)
    if not parts or not (parts["first"] or parts["short_first"]):
        return set()
    first, second = (int(parts[key] or parts[f"short_{key}"]) for key in ("first", "second"))
    if first == second:
        return set()
    return {order for order, month in (("mdy", first), ("dmy", second)) if month <= 12}


def moment(cell: str, order: str | None) -> datetime | None:
    from dateutil import parser

    if not (parts := _DATE.fullmatch(cell)):
        return _period(cell)
    year_first = order == "ymd" and not parts["year"]
    if not year_first and (orders := date_orders(cell)) and order not in orders:
        return None
    with suppress(ValueError):  # many times faster
        if not parts["year"]:
            return datetime.fromisoformat(cell)
        if _PLAIN_CLOCK.fullmatch(clock := parts["clock"] or "0:00"):
            month, day = map(int, parts.group("first", "second")[:: -1 if order == "dmy" else 1])
            hour, minute, second, *_ = map(int, [*clock.split(":"), "0"])
            return datetime(int(parts["year"]), month, day, hour, minute, second)
    try:
        return parser.parse(
            _SAS_DATE.sub(r"\1 \2 \3 ", _UNITS_OF_DAYS.sub("-", re.sub("[日일]", " ", cell))),
            dayfirst=order == "dmy" and bool(parts["first"] or parts["short_first"]),
            yearfirst=year_first and bool(parts["short_first"]),
            ignoretz=True,
        )
    except (ValueError, OverflowError):
        return None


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
