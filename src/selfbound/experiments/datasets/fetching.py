"""Trying the routes to a source in order, until one gives the recorded content."""

import sys
from collections.abc import Mapping
from typing import Any

from selfbound.errors import InputError
from selfbound.experiments.datasets.errors import DownloadError, TargetError
from selfbound.experiments.datasets.routes import local, openml, package, url
from selfbound.experiments.datasets.rows import Rows

ROUTES = {"local": local, "url": url, "openml": openml, "package": package}


def fetch(source: Mapping[str, Any], data: Mapping[str, Any]) -> Rows:
    name, failures = source["name"], []
    for route in data["routes"]:
        for place, attempt in ROUTES[route].attempts(source, data).items():
            print(f"{name}: trying {place}", file=sys.stderr, flush=True)
            try:
                rows = attempt()
            except (OSError, InputError) as error:
                if isinstance(error, InputError) and "files" not in source:
                    raise _unusable(place, error) from error
                failures.append(f"  {place}: {error}")
                print(f"{name}: failed: {error}", file=sys.stderr, flush=True)
            else:
                print(f"{name}: got {len(rows.labels):,} rows", file=sys.stderr, flush=True)
                return rows
    allowed = ", ".join(data["routes"])
    tried = failures or ["  nothing: none of these routes leads to it"]
    heading = f"Could not get the data of {name}. With data.routes=[{allowed}] we tried"
    raise DownloadError("\n".join([heading, *tried, *_remedy(source, data)]))


def _unusable(place: str, error: InputError) -> InputError:
    """The only copy of a source came whole, so no other network or machine would help."""
    if isinstance(error, TargetError):
        return TargetError(f"{place}: {error}")
    return InputError(
        f"{place} was downloaded, but is {error}. Save it as a table, and use dataset=csv."
    )


def _remedy(source: Mapping[str, Any], data: Mapping[str, Any]) -> list[str]:
    folder = (data["folder"] / source["name"]).absolute()
    if "files" not in source:
        return [f"Run it on a machine that reaches OpenML, and copy that machine's {folder} here."]
    base = next(iter(source.get("urls", [])), "")
    return [
        "Get",
        *(f"  {base}{file}" for file in source["files"]),
        f"and put {'them' if len(source['files']) > 1 else 'it'} in {folder}, or in a folder "
        f"'{source['name']}' inside one that SELFBOUND_DATA lists (route 'local').",
    ]
