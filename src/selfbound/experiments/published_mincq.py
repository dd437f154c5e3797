"""MinCq's bound as Viallard et al. (2021) print it. It is no certificate, so it lives here."""

from typing import Any

from selfbound.bounds.cbound import lacasse

_MARGINS_TRIED = 20


def published_columns(row: dict[str, Any]) -> dict[str, Any]:
    """The columns that change when a row's bound takes KL = 0 and δ/20."""
    delta = row["delta"] / _MARGINS_TRIED
    return {
        "bound": lacasse(row["gibbs_risk"], row["joint_error"], 0.0, row["m"], delta).value,
        "kl": 0.0,
        "protocol": "KL is taken as 0, for which no proof is known",
    }
