"""The audit catches faults in subjects, joint claims, comparisons and the monitor."""

import pytest

from selfbound.experiments.studies.audit.run import count_violations

STATED = {"assume_independent": True}


@pytest.mark.parametrize(
    ("population", "honest", "options", "faulty", "fault"),
    [
        ("uneven_subjects", "subjects", {}, "subjects", {"pooled": True}),
        ("uneven_subjects", "classifier_by_subject", {}, "split_by_row", {}),
        ("rare_sites", "claims", {"by": True}, "delta_not_shared", {}),
        ("useless_confidence", "answered_error_alone", {"max_error": 0.199}, "grid_not_paid", {}),
        ("uneven_subjects", "false_alarms", {}, "false_alarms", {"afresh": 25}),
        ("tied_scores", "difference", {}, "difference", {"discordant": True}),
        ("lazy_crowd", "with_unlabelled", {"easy": True}, "with_unlabelled", STATED),
        (
            *("no_answers", "undeclared_classes", {"algorithm": "holdout"}),
            *("undeclared_classes", {"from_rows": True}),
        ),
    ],
)
@pytest.mark.slow
def test_a_fault_in_the_claims_is_caught(population, honest, options, faulty, fault):
    def violations(trial, options):
        settings = {"case": "", "populations": [population], "seed": 0, "redraws": 20}
        return count_violations(trial=trial, delta=0.3, options=options, **settings)[0][
            "violations"
        ]

    assert violations(faulty, options | fault) >= 13 > violations(honest, options)
