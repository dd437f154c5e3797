"""Where the caller named voters or rows, the names count and not the positions."""

from collections.abc import Sequence
from difflib import get_close_matches
from typing import Any

import numpy as np

from selfbound.core.votes.labels import Labels, as_labels
from selfbound.errors import InputError

Names = tuple[str, ...]


class NamesError(InputError):
    """Names that are not the voters'. ``fault`` says which."""

    fault = ""


def column_names(table: Any) -> Names | None:
    """Of a pandas, polars or Arrow table. An array has none."""
    if isinstance(table, np.ndarray | list | tuple | None):
        return None
    if row_index(table) is None:  # narwhals refuses the repeated names that pandas allows.
        import narwhals as nw

        table = nw.from_native(table, pass_through=True)
        if isinstance(table, nw.LazyFrame):
            raise InputError("The table is lazy; collect it, or give an iterator of its chunks.")
    # An Arrow record batch passes through, and its ``columns`` are the cells.
    names = (
        table.schema.names
        if hasattr(type(table), "column_names")
        else getattr(table, "columns", None)
    )
    return None if names is None else tuple(map(str, names))


def are_positions(names: Sequence[str]) -> bool:
    """0, 1, 2, …, which pandas gives to what nobody has named."""
    return all(name == str(position) for position, name in enumerate(names))


def positions(given: Names | None, voters: Names | None, what: str) -> list[int] | None:
    """Where each voter stands among ``given``, or None to take them as they come."""
    if given is None or voters is None or given == voters:
        return None
    place = {name: position for position, name in enumerate(given)}
    if len(place) == len(given) == len(voters) and place.keys() == set(voters):
        return [place[name] for name in voters]
    if are_positions(given):
        return None
    if strangers := sorted(place.keys() - set(voters)):
        absent = [name for name in voters if name not in place]
        close = get_close_matches(strangers[0], absent, 1) or (absent if len(absent) == 1 else [])
        fault = f"{strangers[0]!r} is not a voter"
        fault += f" (did you mean {close[0]!r}?)" if close else ""
    elif absent := [name for name in voters if name not in place]:
        fault = f"{absent[0]!r} is missing"
    else:
        fault = "a name occurs twice, so their order must be the same"
    error = NamesError(
        f"The names in {what} must be the voters {list(voters[:5])}"
        f"{' …' * (len(voters) > 5)}, but {fault}. Rename them, or pass a plain array in the "
        "voters' order."
    )
    error.fault = fault
    raise error


def by_voter(table: Any, voters: Names | None, what: str) -> Labels:
    """The cells of ``table``, with its columns in the order of ``voters``."""
    order = positions(column_names(table), voters, what)
    array = as_labels(table, what, 2)
    return array if order is None else array[:, order]


def row_index(values: Any) -> Any:
    """The index of a pandas object, or None."""
    index = getattr(values, "index", None)
    return index if hasattr(index, "sort_values") else None


def require_same_order(first: Any, second: Any, first_name: str, second_name: str) -> None:
    """Rows pair up by position, so two indexes that differ only in order are refused."""
    if first is None or second is None or len(first) != len(second) or first.equals(second):
        return
    if np.all(first.isin(second)) and np.all(second.isin(first)):
        raise InputError(
            f"The index of {second_name} is that of {first_name} in another order, but rows are "
            f"paired by position. To pair them by index, reorder {second_name} with .loc[index]; "
            "if the positions are right, drop its index with .to_numpy()."
        )
