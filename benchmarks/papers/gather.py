"""All five papers' experiments."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from sigedge.benchmarks.papers import codec, cyclegan, lms, scbdc, unet
from sigedge.benchmarks.papers.finding import Finding
from sigedge.core.progress import silent
from sigedge.core.recording import Recording
from sigedge.core.signal import Kind
from sigedge.sdk.training.loop import Plan

DEFAULT_MINUTES = 1.0


def gather_findings(plan: Plan, recordings: Sequence[Recording] = ()) -> list[Finding]:
    """`plan` limits each training. A method for which no recording suits gets simulated data."""

    def holding(kind: Kind) -> list[Recording]:
        return [one for one in recordings if one.likely_kind == kind]

    experiments: dict[str, Callable[[Plan], list[Finding]]] = {
        "sigmoid-LMS": partial(lms.findings, recordings=holding("spectrum")),
        "APSTF U-Net": partial(unet.findings, recordings=holding("time")),
        "CycleGAN": cyclegan.findings,
        "SCBDC": scbdc.findings,
        "GAN codec": partial(codec.findings, recordings=holding("scans")),
    }
    each = replace(plan, progress=silent, minutes=plan.minutes or (None if plan.steps else DEFAULT_MINUTES))
    findings = []
    for done, (name, experiment) in enumerate(experiments.items()):
        plan.progress(done / len(experiments), name)
        findings += experiment(each)
    return findings
