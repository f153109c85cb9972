import numpy as np
import pytest

import sigedge
from sigedge.benchmarks.papers import lms, unet
from sigedge.benchmarks.papers.finding import Finding, Outcome
from sigedge.benchmarks.reports.page import write_report
from sigedge.benchmarks.reports.records import Report, read_report
from sigedge.board.deployment.host import describe_host
from sigedge.core.recording import Recording
from sigedge.sdk.training.loop import Plan


@pytest.mark.parametrize(
    ("claimed", "value", "in_full", "verdict"),
    [
        (2.0, 2.0, True, "reproduced"),
        (2.0, 1.9, True, "did not reproduce"),
        (2.0, np.float64(3), False, "met, but not tested at scale"),
        (None, 0.0, False, "not met, and not tested at scale"),
    ],
)
def test_a_claim_is_judged_by_the_paper_preset_alone(tmp_path, claimed, value, in_full, verdict):
    paper, edge = Outcome(value=value, training="<i>", in_full=in_full), Outcome(value=99, training="")
    papers = (Finding(method="A", measure="dB", claimed=claimed, paper=paper, edge=edge),)
    report = Report(host=describe_host(), versions={}, budget_ms=None, models=(), problems=(), papers=papers)
    page = write_report(report, [], tmp_path).read_text()
    assert f"<td>{verdict}</td><td>&lt;i&gt;</td>" in page
    assert read_report(tmp_path / "report.json").papers == papers


def test_sigmoid_lms_leads_one_sided_lms_and_ties_the_two_sided():
    one_sided, two_sided, *others = lms.findings(Plan())
    assert abs(two_sided.paper.value) < 5
    assert {one.verdict for one in (one_sided, *others)} == {"reproduced"}


def test_the_ablation_trains_on_none_of_what_it_scores(rng):
    ramp = Recording(np.arange(100_000.0)[None])
    seen = [{int(at) for _ in range(30) for at in draw(rng)} for draw in unet.clean_parts([ramp])]
    assert len(set.union(*seen)) == sum(map(len, seen))


def test_each_recording_goes_to_the_model_that_it_suits():
    survey, scans = Recording(np.ones((3, 500)), 100), Recording(np.ones((40, 500)), 5e7)
    spectra = Recording(np.ones((40, 500)), axis=np.arange(500.0))
    for name, expected in (
        ("magnetic", [survey]),
        ("ultrasound", [scans]),
        ("spectrum", [spectra]),
        ("signals", []),
    ):
        assert list(filter(sigedge.load(name).suits, [survey, scans, spectra])) == expected


def test_training_limits_need_papers(cli):
    assert "--papers" in cli("bench", "-o", "r", "--minutes", 1, fails=True)
