import pytest

from selfbound.errors import MissingExtraError


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    """These tests also run on a plain install, where some solvers lack torch or cvxpy."""
    try:
        return (yield)
    except MissingExtraError as error:
        pytest.skip(str(error))
