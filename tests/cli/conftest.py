import pytest
from support.commands import run
from support.tables import as_csv, records, saved


@pytest.fixture(scope="session")
def fitted(tmp_path_factory):
    """A folder with table.csv and the model that `fit` made of it. Copy it before changing it."""
    folder = tmp_path_factory.mktemp("fitted")
    table = saved(folder, as_csv(records(200)))
    outcome = run(
        "fit", table, "--target", "label", "--out", folder / "model", "--voters", "forest"
    )
    assert outcome.status == 0, outcome.err
    return folder
