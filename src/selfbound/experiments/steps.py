"""The records of one fit, or of one call of a grid's function, made once and then cached."""

import time
from functools import partial

from selfbound.experiments.cache import cached, digest
from selfbound.experiments.code import code_hash, import_function, module_of
from selfbound.experiments.records import Record, new_record, read_records, versions, write_records
from selfbound.experiments.settings import DATASETS, Settings, cache_file, task_key, votes_key
from selfbound.experiments.votes import load_votes

_FITTING, _REGISTRY = "selfbound.experiments.fitting", "selfbound.methods.registry"


def step_key(function: str | None, settings: Settings) -> str:
    """A hash of all that a step's records depend on."""
    if function is None:
        return digest(settings, task_key(settings), _fit_code(settings["algorithm"]), versions())
    votes = settings.get("votes") and votes_key(settings["votes"])
    code = code_hash(module_of(function))
    return digest(function, {**settings, "data": None}, votes, code, versions())


def step_records(
    key: str, function: str | None, settings: Settings, data: Settings
) -> list[Record]:
    """A step that raises leaves nothing in the cache."""
    make = partial(_call, function, settings, data) if function else partial(_fit, settings, data)
    return cached(cache_file(data, "fit", f"{key}.json"), read_records, make, write_records)


def _fit_code(algorithm: Settings) -> str:
    """The registry imports every method; a fit depends only on those that it calls."""
    from selfbound.methods.registry import METHODS

    if "." in algorithm["learn"]:
        return code_hash(_FITTING, module_of(algorithm["learn"]), skip=(DATASETS,))
    names = [algorithm["learn"], *(each["method"] for each in algorithm["also_certify"].values())]
    learners = [getattr(METHODS[name].learn, "func", METHODS[name].learn) for name in names]
    return code_hash(_FITTING, *(each.__module__ for each in learners), skip=(DATASETS, _REGISTRY))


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
