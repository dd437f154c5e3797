"""Certificates of a classifier and of a model, rechecked against the model and its rows."""

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from support.certificates import paths, resealed, with_value

import selfbound as sb
from selfbound.core.verification import VerificationError
from selfbound.errors import InputError

X = np.random.default_rng(0).normal(size=(400, 3))
y = np.array(["low", "middle", "high"])[np.digitize(X[:, 0] + X[:, 1] / 5, [-0.5, 0.5])]


def by_first_feature(rows):
    return np.array(["low", "middle", "high"])[np.digitize(rows[:, 0], [-0.5, 0.5])]


@pytest.mark.parametrize(
    "settings", [{}, {"out_of_bag": True}, {"algorithm": "dirichlet", "certify_size": 150}]
)
def test_a_classifier_verifies_against_itself_and_its_rows_only(settings):
    own, other = (
        sb.SelfBoundingClassifier(RandomForestClassifier(5), random_state=s, **settings).fit(X, y)
        for s in (0, 1)
    )
    assert "the statistics" in sb.verify(own.certificate_, X, y, model=own).checked
    with pytest.raises(VerificationError, match="model is not"):
        sb.verify(own.certificate_, X, y, model=other)
    with pytest.raises(VerificationError, match="rows are not"):
        sb.verify(own.certificate_, X[::-1], y[::-1], model=own)


def test_every_number_of_the_bounds_for_each_class_counts():
    content = sb.certify_model(by_first_feature, X, y, per_class=True).to_dict()
    assert sb.verify(content, X, y, model=by_first_feature).bound < content["raw_bound"]
    numbers = [(path, value) for path, value in paths(content) if type(value) in (int, float)]
    for path, value in numbers:
        if path[0] not in ("bound", "format_version"):
            changed = value + 1 if type(value) is int else value * 0.99
            with pytest.raises(VerificationError):
                sb.verify(resealed(with_value(content, path, changed)))
    assert len(numbers) > 15
    with pytest.raises(VerificationError, match="twice"):
        sb.verify(resealed(with_value(content, ("class_bounds", 0, "spent"), "holdout")))


def test_a_models_certificate_cannot_be_rechecked_from_votes():
    with pytest.raises(InputError, match="model="):
        sb.verify(sb.certify_model(by_first_feature, X, y), y[:, None], y)
