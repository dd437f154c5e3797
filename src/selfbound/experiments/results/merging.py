"""Several folders of results as one."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from selfbound.errors import InputError
from selfbound.experiments.cache.cache import digest
from selfbound.experiments.cache.importing import use_folders
from selfbound.experiments.results import repeats
from selfbound.experiments.results.folder import Results
from selfbound.experiments.results.records import Record


def load_results(
    *folders: str | os.PathLike[str], config_dir: str | os.PathLike[str] | None = None
) -> Results:
    """Open the folders of targets and sweeps, of any release, as one set of results.

    A fit that several folders hold counts once, and a failure is dropped if another folder has
    that fit done. Of several folders, only the fits are kept, and no rows of a grid's own function.

    Parameters
    ----------
    *folders : str or path
        Such as ``results/paper``, or a folder that ``selfbound run`` wrote.
    config_dir : str or path, optional
        Your own config folder. ``Results.votes`` needs it to grow voters of your own again.

    Returns
    -------
    Results
        ``table`` has a row for each result. ``vote(i)``, ``votes(i)`` and ``trace(i)`` lead on
        from its row ``i``.

    Raises
    ------
    ValueError
        If a folder holds no results, or two of them give different numbers for one fit.

    Examples
    --------
    >>> import subprocess, sys, tempfile
    >>> from selfbound.experiments import load_results
    >>> run = "-m selfbound run dataset=moons voters=stumps algorithm=holdout hydra.run.dir=out"
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = subprocess.run([sys.executable, *run.split()], cwd=folder, capture_output=True)
    ...     results = load_results(f"{folder}/out")
    >>> results.table[["dataset", "algorithm", "m", "certified"]]
      dataset algorithm    m  certified
    0   moons   holdout  900       True
    """
    if not folders:
        raise InputError("Name at least one folder of results, such as results/paper.")
    if config_dir is not None:
        if not Path(config_dir).is_dir():
            raise InputError(f"The config folder {config_dir} does not exist.")
        use_folders([Path(config_dir).resolve()])
    return merge([Results.read(folder) for folder in folders])


def merge(parts: Sequence[Results], folder: Path | None = None) -> Results:
    """The fits of all parts, as results that would be written in ``folder``."""
    if len(parts) == 1:
        return parts[0]
    records: list[Record] = []
    known: dict[str, tuple[Record, Path]] = {}
    for part in parts:
        fits = {i: key for i, key in enumerate(part.fit_keys) if key}
        if not fits:
            raise InputError(f"{part.folder} holds no fits. Open it on its own.")
        for index, key in fits.items():
            if key in known:
                refuse_disagreement(known[key], (part.records[index], part.folder))
            else:
                records.append(part.records[index])
        known = {key: (part.records[i], part.folder) for i, key in fits.items()} | known
    done = {_request(record) for record in records if record["row"]["status"] == "ok"}
    records = [r for r in records if r["row"]["status"] == "ok" or _request(r) not in done]
    swept = _union(part.swept for part in parts)
    kinds = _union(part.left_out for part in parts)
    left_out = {kind: _union(p.left_out.get(kind, []) for p in parts) for kind in kinds}
    if "jobs" in left_out:  # another folder may have what a stopped sweep lacks
        given = (record.get("overrides", {}).items() for part in parts for record in part.records)
        ended = {frozenset(f"{key}={value}" for key, value in each) for each in given}
        left_out["jobs"] = [job for job in left_out["jobs"] if frozenset(job.split()) not in ended]
    return Results(
        folder or parts[0].folder,
        records,
        " + ".join(_union([part.name] for part in parts)),
        _union([swept, repeats.differences(map(repeats.identity, records), swept)]),
        overrides=_union(part.overrides for part in parts),
        left_out=left_out,
        commit=parts[0].commit if len({part.commit for part in parts}) == 1 else None,
        data=next((part.data for part in parts if part.data), {}),
        sources=_all_sources(parts),
    )


def refuse_disagreement(first: tuple[Record, Path], second: tuple[Record, Path]) -> None:
    """Each is a record of the same fit, and its folder."""
    if difference := repeats.disagreement(first[0], second[0]):
        places = " and ".join(map(str, dict.fromkeys([first[1], second[1]])))
        raise InputError(
            f"Two results of one fit disagree, in {places}: {repeats.describe(first[0])}. Its "
            f"{difference}. A learner may ignore its random_state, or the data, the code or the "
            "machine may have changed. Keep one; `selfbound compare` lists the differences."
        )


def _all_sources(parts: Sequence[Results]) -> dict[str, str]:
    """Another version of a file is kept too, under the number of its folder."""
    sources: dict[str, str] = {}
    for number, part in enumerate(parts, start=1):
        for name, text in part.sources.items():
            while sources.setdefault(name, text) != text:
                name = f"folder{number}/{name}"
    return sources


def _request(record: Record) -> str:
    """What was asked for, whatever the code: a failure is dropped once its fit has succeeded."""
    asked = {k: v for k, v in repeats.identity(record).items() if not k.startswith("inputs.")}
    return digest(asked, record["row"]["seed"], repeats.draw_of(record))


def _union(lists: Iterable[Iterable[Any]]) -> list[Any]:
    return list(dict.fromkeys(item for each in lists for item in each))
