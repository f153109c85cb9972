import pytest

import sigedge


@pytest.fixture(scope="session")
def signals():
    return sigedge.load("signals", threads=1)


@pytest.fixture(scope="session")
def digits():
    return sigedge.load("digits", threads=1)


@pytest.fixture(scope="session")
def hanzi():
    return sigedge.load("hanzi", threads=1)
