"""The records of one fit, or of one call of a grid's function, made once and then cached."""

import time
from functools import partial

from selfbound.experiments.cache import cached
from selfbound.experiments.code import import_function
from selfbound.experiments.records import Record, new_record, read_records, write_records
from selfbound.experiments.settings import Settings, cache_file
from selfbound.experiments.votes import load_votes


def step_records(
    key: str, function: str | None, settings: Settings, data: Settings
) -> list[Record]:
    """A step that raises leaves nothing in the cache."""
    make = partial(_call, function, settings, data) if function else partial(_fit, settings, data)
    return cached(cache_file(data, "fit", f"{key}.json"), read_records, make, write_records)


def _fit(settings: Settings, data: Settings) -> list[Record]:
    from selfbound.experiments.fitting import fit

    return fit(settings, load_votes(settings, data))


def _call(function: str, settings: Settings, data: Settings) -> list[Record]:
    arguments = dict(settings)
    if settings.get("votes"):
        arguments["votes"] = load_votes(settings["votes"], data)
    call = import_function(function)
    start = time.perf_counter()
    rows = list(call(**arguments))
    seconds = time.perf_counter() - start
    scalars = {key: value for key, value in settings.items() if not isinstance(value, dict | list)}
    return [new_record(settings, {**scalars, "seconds": seconds, **row}) for row in rows]
