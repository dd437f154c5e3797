"""The audit catches faults in subjects, joint claims, thresholds and the monitor."""

import pytest

from selfbound.experiments.studies.audit.run import count_violations


@pytest.mark.parametrize(
    ("trial", "population", "fault", "options"),
    [
        ("subjects", "uneven_subjects", "rows_pooled", {}),
        ("classifier_by_subject", "uneven_subjects", "split_by_row", {}),
        ("claims", "rare_sites", "delta_not_shared", {"by": True}),
        ("answered_error_alone", "useless_confidence", "grid_not_paid", {"max_error": 0.199}),
        ("false_alarms", "uneven_subjects", "bets_summed", {}),
    ],
)
def test_a_fault_in_the_claims_is_caught_and_then_removed(trial, population, fault, options):
    settings = {"case": "", "populations": [population], "votes": None, "seed": 0, "redraws": 20}
    planted = options | {"of": trial, "fault": fault}
    [faulty] = count_violations(trial="with_fault", delta=0.3, options=planted, **settings)
    [honest] = count_violations(trial=trial, delta=0.3, options=options, **settings)
    assert faulty["violations"] >= 13 > honest["violations"]
