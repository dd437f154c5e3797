"""Which fits are repeats of one another, and so may be averaged.

Two fits are repeats if their resolved settings and their inputs differ only in `seed` or `draw`.
Sharing a name or a title does not make them so.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

from selfbound.experiments.cache.cache import digest
from selfbound.experiments.results.records import Record
from selfbound.rendering.names import flatten

# Dotted keys, each with its value as JSON. An empty setting is the same as none.
Identity = dict[str, str]

_NOT_IDENTITY = ("seed", "draw", "dataset.title", "algorithm.title")
_METHOD = ("algorithm.name", "certificate")
_NAMES = ("dataset.name", *_METHOD)
# The paper's protocol gives large tasks other settings, and still counts as one method.
_SAME_AT_ANY_SIZE = ("algorithm.learn", "algorithm.solver")
_OUTCOME = ("bound", "test_risk", "certified", "fingerprint", "gibbs_risk", "joint_error", "kl")
_SAME_NUMBER = 1e-9
# A large target has half a million values, and few distinct ones.
_json = lru_cache(maxsize=None, typed=True)(json.dumps)


def is_fit(record: Record) -> bool:
    """The other records come from a grid's own function."""
    return "certificate" in record["row"] and isinstance(record["settings"].get("algorithm"), dict)


def identity(record: Record) -> Identity:
    """All that repeats have in common."""
    inputs = {"versions": digest(record["versions"]), **record.get("inputs", {})}
    certificate = record["row"].get("certificate")  # a grid's own function has none
    whole = {**record["settings"], "certificate": certificate, "inputs": inputs}
    # Each repeat may select another value, so the candidates stand for it.
    selected = {key: f"best of {listed(values)}" for key, values in selected_keys(record).items()}
    return {
        key: json.dumps(value) if isinstance(value, list) else _json(value)
        for key, value in [*flatten(whole), *selected.items()]
        if key not in _NOT_IDENTITY
        and not key.startswith("select.")
        and value not in (None, [])
        and not (value is False and key.startswith("algorithm.slips."))  # off is as absent
    }


def has_own_bound(record: Record) -> bool:
    """Whether the row's bound is a function of the user's, which nothing has verified."""
    own = is_fit(record) and record["row"]["certificate"] == "own"
    return own and bool(record["settings"]["algorithm"].get("bound"))


def listed(values: Iterable[Any]) -> str:
    return "/".join(map(str, values))


def selected_keys(record: Record) -> dict[str, list[Any]]:
    """The settings that were chosen by the lowest bound, each with its candidates."""
    select = record["settings"].get("select")
    return dict(flatten(select)) if isinstance(select, dict) else {}


def fit_key(record: Record, known: Identity) -> str:
    """Equal for copies of one fit, whose `identity` is ``known``."""
    row = record["row"]
    return digest(known, row["seed"], draw_of(record), row["status"], row.get("error"))


def disagreement(first: Record, second: Record) -> str | None:
    """What two records of one fit do not agree on, in words; None if they are copies."""
    for column in _OUTCOME:
        a, b = first["row"].get(column), second["row"].get(column)
        numbers = isinstance(a, float) and isinstance(b, float)
        if a != b and not (numbers and abs(a - b) <= _SAME_NUMBER):
            return f"{column} is {a} in one and {b} in the other"
    return None


def describe(record: Record) -> str:
    """Such as ``lacasse on wdbc, seed 0 (voters.n_trees=30)``."""
    row, draw = record["row"], draw_of(record)
    label = "" if row["certificate"] == "own" else f" certified by {row['certificate']}"
    given = record.get("overrides", {}).items()
    more = " ".join(f"{k}={v}" for k, v in given if k not in ("dataset", "algorithm", "seed"))
    text = f"{row['algorithm']}{label} on {row['dataset']}, seed {row['seed']}"
    return text + f", draw {draw}" * bool(draw) + f" ({more})" * bool(more)


def draw_of(record: Record) -> int:
    draw = record["settings"].get("draw")
    return draw if isinstance(draw, int) else 0  # a fit may have failed for this very setting


def differences(identities: Iterable[Identity], swept: Sequence[str] = ()) -> list[str]:
    """The keys that, with the names of data set and algorithm, tell these identities apart.

    What merely comes with a name is left out: two data sets always have different sources.
    """
    distinct = list({tuple(each.items()): each for each in identities}.values())
    counts = Counter(pair for each in distinct for pair in each.items())
    keys = {key: None for (key, _), n in counts.items() if n < len(distinct) and key not in _NAMES}
    asked = ["voters.name" if key == "voters" else key for key in swept]
    first = [key for key in dict.fromkeys([*asked, "voters.name"]) if key in keys]
    rest = sorted(
        (key for key in keys if key not in first),
        key=lambda key: (key.startswith("inputs."), key.count("."), key),
    )
    shown: dict[str, list[str | None]] = {}
    for key in *first, *rest:
        values = [each.get(key) for each in distinct]
        # The recipe of a user's table repeats its path and target under `source`.
        mirrored = key.startswith("dataset.source.") and values in shown.values()
        if not mirrored and _varies(key, distinct, () if key in first else _scope(key, shown)):
            shown[key] = values
    return list(shown)


def owner(key: str) -> str:
    """Whether a key belongs to the ``dataset`` or the ``algorithm``, or is ``shared``."""
    section = key.partition(".")[0]
    if section == "dataset" or key == "inputs.data":
        return "dataset"
    return "algorithm" if section in ("algorithm", "inputs") else "shared"


def value_of(known: Identity, key: str) -> Any:
    return json.loads(known.get(key, "null"))


def _scope(key: str, shown: Iterable[str]) -> Sequence[str]:
    """The keys whose values already account for a difference in ``key``."""
    section = key.partition(".")[0]
    if section == "inputs":
        names = ["dataset.name"] if key == "inputs.data" else [*_NAMES, "voters.name"]
        return [*names, *(other for other in shown if owner(other) == owner(key))]
    if section == "algorithm":
        return _METHOD if key in _SAME_AT_ANY_SIZE else (*_METHOD, "dataset.large")
    return [f"{section}.name"] if section in ("dataset", "voters") else []


def _varies(key: str, identities: Iterable[Identity], within: Sequence[str]) -> bool:
    seen: dict[tuple[str | None, ...], set[str | None]] = defaultdict(set)
    for each in identities:
        if key in each or key != "inputs.data":  # unknown in version 1, which is no difference
            seen[tuple(map(each.get, within))].add(each.get(key))
    return any(len(values) > 1 for values in seen.values())
