"""Several folders of results as one."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from selfbound.errors import InputError
from selfbound.experiments.cache.cache import digest
from selfbound.experiments.results import repeats
from selfbound.experiments.results.folder import Results
from selfbound.experiments.results.records import Record


def load_results(*folders: str | os.PathLike[str]) -> Results:
    """Open the folders of targets and sweeps. A fit that several of them hold counts once.

    ``.table`` has a row for each result; ``.vote(i)``, ``.votes(i)`` and ``.trace(i)`` lead on
    from its row ``i``.
    """
    if not folders:
        raise InputError("Name at least one folder of results, such as results/paper.")
    return merge([Results.read(folder) for folder in folders])


def merge(parts: Sequence[Results], folder: Path | None = None) -> Results:
    """The fits of all parts, as results that would be written in ``folder``."""
    if len(parts) == 1:
        return parts[0]
    records: list[Record] = []
    known: set[str] = set()
    for part in parts:
        if not all(map(repeats.is_fit, part.records)):
            raise InputError(f"{part.folder} holds rows that are not fits. Open it on its own.")
        records += [
            r for r, key in zip(part.records, part.fit_keys, strict=True) if key not in known
        ]
        known.update(part.fit_keys)
    done = {_request(record) for record in records if record["row"]["status"] == "ok"}
    records = [r for r in records if r["row"]["status"] == "ok" or _request(r) not in done]
    swept = _union(part.swept for part in parts)
    kinds = _union(part.left_out for part in parts)
    return Results(
        folder or parts[0].folder,
        records,
        " + ".join(_union([part.name] for part in parts)),
        _union([swept, repeats.differences(map(repeats.identity, records), swept)]),
        overrides=_union(part.overrides for part in parts),
        left_out={kind: _union(p.left_out.get(kind, []) for p in parts) for kind in kinds},
        commit=parts[0].commit if len({part.commit for part in parts}) == 1 else None,
        data=next((part.data for part in parts if part.data), {}),
    )


def _request(record: Record) -> str:
    """What was asked for, whatever the code: a failure is dropped once its fit has succeeded."""
    asked = {k: v for k, v in repeats.identity(record).items() if not k.startswith("inputs.")}
    return digest(asked, record["row"]["seed"], repeats.draw_of(record))


def _union(lists: Iterable[Iterable[Any]]) -> list[Any]:
    return list(dict.fromkeys(item for each in lists for item in each))
