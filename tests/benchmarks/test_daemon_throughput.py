import pytest

from sigedge.benchmarks.daemon_throughput import time_unpaced


@pytest.mark.parametrize("name", ["magnetic", "spectrum-lms"])
def test_each_route_gets_through_all_of_its_input(name):
    """The experiment raises unless the daemon processed and stored every frame."""
    (figures,) = time_unpaced([name], scale=0.005).values()
    assert min(figures.values()) > 0
    assert figures["file / API"] == pytest.approx(figures["file"] / figures["API"])
