"""Choosing a setting by the lowest bound shares δ among the candidates."""

import pytest
from support import pipeline

import selfbound as sb
from selfbound.errors import InputError
from selfbound.experiments.results.folder import Results
from selfbound.reports.fits import Fits
from selfbound.reports.verify import verify_results

CHOICES = {"voters.thresholds": [1, 3, 2, 3], "use.rows": [300, 900]}


def grid(**keys):
    main = {"datasets": ["moons"], "voters": ["stumps"], "algorithms": ["first_order"]}
    main |= {"set": {"algorithm.solver": "exact"}, "select": CHOICES}
    return {"grids": {"main": main | keys}}


def test_the_row_is_the_lowest_of_all_candidates_at_their_share_of_delta(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = pipeline.data(tmp_path)
    records = [row.step.load_records(data)[0] for row in pipeline.plan(grid(seeds=2)).rows]
    for seed, record in enumerate(records):
        bounds = {}
        for thresholds in 1, 2, 3:
            changes = {"voters.thresholds": thresholds, "seed": seed}
            votes = pipeline.step(data, "moons", "stumps", changes=changes).votes.load_votes(data)
            for rows in 300, 900:
                vote = sb.learn(votes.votes[:rows], votes.y[:rows], "first_order", delta=0.05 / 6)
                bounds[thresholds, rows] = vote.certificate.raw_bound
        row, best = record["row"], min(bounds, key=bounds.get)
        assert (row["chosen.voters.thresholds"], row["chosen.use.rows"]) == best
        assert row["bound"] == pytest.approx(bounds[best], abs=1e-12)
        assert (row["delta"], row["candidates"], row["delta_spent"]) == (0.05, 6, 0.05 / 6)
        certificate = sb.verify(record["certificate"]).certificate
        assert certificate.delta == 0.05 and "95%" in str(certificate)
        assert certificate.delta_split["first_order"] == 0.05 / 6
    assert Fits.of(Results(tmp_path, records, "tuned", [])).table["repeat"].nunique() == 1


@pytest.mark.parametrize("algorithm", ["auto", "stacked", "dirichlet_draw"])
def test_the_chosen_certificates_verify_at_the_whole_delta(algorithm, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    also = {"algorithm.also_certify": {"beside": {"method": "tandem"}}, "voters.thresholds": 2}
    [row] = pipeline.plan(grid(algorithms=[algorithm], set=also, select={"draw": [0, 1, 2]})).rows
    records = row.step.load_records(pipeline.data(tmp_path))
    assert [record["certificate"]["delta"] for record in records] == [0.05, 0.05]
    assert verify_results(Results(tmp_path, records, "tuned", []))["problems"] == []


def test_a_new_candidate_changes_every_share():
    def keys(**more):
        [row] = pipeline.plan(grid(**more)).rows
        return {row.step.key, *(each.key for each in row.step.candidates)}

    assert keys().isdisjoint(keys(select=CHOICES | {"draw": [0, 1]}))


@pytest.mark.parametrize(
    ("keys", "words", "named"),
    [
        ({"select": {"seed": [0, 1]}}, [], "cannot choose seed"),
        ({"select": {"delta": [0.1, 0.2]}}, [], "cannot choose delta"),
        ({"select": {"voters.threshold": [1]}}, [], "Did you mean 'thresholds'"),
        ({"select": {"voters.thresholds": 3}}, [], "must be a list"),
        ({"select": {"voters.thresholds": []}}, [], "from 1 to"),
        ({"select": {"voters.thresholds": [1, "two"]}}, [], "cannot be 'two'"),
        ({"select": {"algorithm.paper.steps": [1, 2]}}, [], "no effect"),
        ({"sweep": {"use.rows": [5]}}, [], "`select` chooses it"),
        ({}, ["voters.thresholds=4"], "`select` chooses it"),
        ({}, ["draw=${voters.thresholds}"], "may refer to it"),
        ({}, ["voters.share=${delta}"], "may refer to it"),
    ],
)
def test_a_selection_that_would_mislead_is_refused(keys, words, named):
    with pytest.raises(InputError, match=named):
        pipeline.plan(grid(**keys), *words)
