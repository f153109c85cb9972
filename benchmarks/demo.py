"""`demo`: the whole path on simulated data."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

from sigedge.benchmarks.reports.bench import bench
from sigedge.benchmarks.reports.page import write_report
from sigedge.board.denoise.files import FileDenoiser
from sigedge.board.denoise.plot import denoising_figure
from sigedge.core.errors import SigedgeError
from sigedge.core.figures import save_figure
from sigedge.core.progress import Progress
from sigedge.core.simulate.magnetic import simulate_survey
from sigedge.export.deploy import export
from sigedge.export.selftest import selftest
from sigedge.io import write
from sigedge.sdk.training.datasets import Roles
from sigedge.sdk.training.loop import Plan
from sigedge.sdk.unet.training import train_unet

# Announces a phase by its name, and yields its progress callback.
Phase = Callable[[str], AbstractContextManager[Progress]]


def run_demo(folder: Path, minutes: float, phase: Phase) -> None:
    """Fill the empty `folder` with a recording, a model, its deployment, the result and a report."""
    noisy, clean = simulate_survey(seed=1)
    write(folder / "survey.csv", noisy)
    with phase("Training on another simulated survey") as progress:
        training_noisy, training_clean = simulate_survey(samples=400_000, seed=2)
        roles = Roles(clean=[training_clean], noisy=[training_noisy])
        bundle = train_unet(roles, Plan(minutes=minutes, progress=progress)).updated(name="demo")
        bundle.save(folder / "demo.sigedge")
    deployment = folder / "deployment"
    with phase("Exporting for Jetson") as progress:
        export(bundle, deployment, target="jetson", recordings=[clean], progress=progress)
    with phase("Self-test of the deployment, on this machine") as progress:
        if problems := selftest(deployment, seconds=0.3, progress=progress).problems:
            raise SigedgeError(" ".join(problems))
    with phase("Denoising the survey with the deployment") as progress:
        before, after, _ = FileDenoiser(str(deployment), None, {}).run(
            folder / "survey.csv", folder / "denoised.csv", progress
        )
        save_figure(denoising_figure(before, after), folder / "denoised.png")
    with phase("Measuring it beside the built-in model") as progress:
        write_report(*bench([str(deployment), "magnetic"], [clean], progress=progress), folder)
