import pytest

import sigedge
from sigedge.export.deploy import export
from sigedge.export.precision.graphs import measure_ranges

pytestmark = pytest.mark.usefixtures("no_gpu")


def test_every_precision_keeps_its_scores_on_measured_data(measured_data, tmp_path):
    recordings = [sigedge.read(path) for path in sorted((measured_data / "magnetic" / "test").glob("*.npz"))]
    verdicts = export("magnetic", tmp_path, recordings=recordings).verdicts
    for precision, most_db in (("fp32", 0.1), ("fp16", 0.05), ("int8", 0.3)):
        assert verdicts[precision].passed and max(verdicts[precision].losses_db.values()) <= most_db


def test_ranges_that_are_far_too_narrow_are_refused(tmp_path, monkeypatch):
    def too_narrow(*arguments):
        return {name: limit / 100 for name, limit in measure_ranges(*arguments).items()}

    monkeypatch.setattr("sigedge.export.sensitivity.measure_ranges", too_narrow)
    with pytest.raises(sigedge.SigedgeError, match="fails the gate in int8"):
        export("magnetic", tmp_path, precision="int8")
