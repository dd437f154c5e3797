import pytest
from support.data_host import serving


@pytest.fixture(autouse=True)
def only_this_machine(monkeypatch):
    monkeypatch.delenv("SELFBOUND_DATA", raising=False)
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.setenv(name, "127.0.0.1")
    monkeypatch.setattr("selfbound.experiments.datasets.web.FIRST_PAUSE", 0)


@pytest.fixture
def host():
    with serving() as server:
        yield server
