"""`export`: from a bundle to a deployment folder."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, get_args

from sigedge.board.backends.tensorrt.library import find_gpu
from sigedge.board.deployment.records import BUNDLE_FILE, Deployment, Target, bundle_checksum
from sigedge.board.deployment.routes import Route, open_route
from sigedge.board.loading import find_bundle, on_cpu
from sigedge.calibration.ranges import Method
from sigedge.core.bundle import Bundle, Precision, graph_member
from sigedge.core.errors import SigedgeError
from sigedge.core.progress import Progress, silent
from sigedge.core.recording import Recording
from sigedge.core.storage import PathLike, whole_folder
from sigedge.export.candidates import Candidate, PrecisionTester
from sigedge.export.folder import example_config, write_installation
from sigedge.export.selftest import check_budget
from sigedge.export.wheelhouse import Board

_PRECISIONS: dict[Target, tuple[Precision, ...]] = {
    "cpu": ("fp32", "int8"),  # ONNX Runtime would compute FP16 in FP32, only more slowly
    "jetson": ("fp32", "fp16", "int8"),
}
# The part of the work that each precision is: INT8 runs a trial for each layer.
_SPANS = {"fp32": (0.05, 0.1), "fp16": (0.1, 0.2), "int8": (0.2, 0.9)}


def export(
    model: PathLike | Bundle,
    output: PathLike,
    *,
    target: Target = "jetson",
    precision: Precision | Literal["auto"] = "auto",
    recordings: Sequence[Recording] = (),
    budget_ms: float | None = None,
    calibration: Method = "minmax",
    wheels: Board | None = None,
    progress: Progress = silent,
) -> Deployment:
    """Write the folder `output`, with `model` in FP32 and in `precision`; "auto" keeps all that pass.

    INT8 is calibrated on one part of `recordings`, and every precision is scored on another. Without
    any, both are simulated. If FP32 or the precision asked for fails, this raises and writes nothing.
    With `wheels`, the folder carries all that such a board installs.
    """
    with whole_folder(output) as folder:
        deployment = export_model(
            model, folder, target, precision, recordings, budget_ms, calibration, progress
        )
        with on_cpu(find_bundle(folder)) as loaded:
            write_installation(folder, example_config(loaded, budget_ms), wheels)
    progress(1.0, "")
    return deployment


def export_model(
    model: PathLike | Bundle,
    folder: Path,
    target: Target = "jetson",
    precision: Precision | Literal["auto"] = "auto",
    recordings: Sequence[Recording] = (),
    budget_ms: float | None = None,
    calibration: Method = "minmax",
    progress: Progress = silent,
) -> Deployment:
    """Write the model's own files into `folder`."""
    _check_choice("target", target, get_args(Target))
    _check_choice(f"precision for the target {target}", precision, ("auto", *_PRECISIONS[target]))
    _check_choice("calibration", calibration, get_args(Method))
    check_budget(budget_ms)
    bundle = _with_precisions(model if isinstance(model, Bundle) else find_bundle(model), [])
    with on_cpu(bundle) as loaded:
        settings = loaded.budget_settings(budget_ms) if budget_ms else {}
    bundle = bundle.with_settings(settings)
    tester = PrecisionTester(bundle, target, recordings, calibration)
    candidates: list[Candidate] = []
    for one in _PRECISIONS[target] if precision == "auto" else dict.fromkeys(("fp32", precision)):
        candidate = tester.try_precision(one, _within(progress, *_SPANS[one]))
        if target == "jetson" and candidate.verdict().passed:
            _build_engines(_with_precisions(bundle, [*candidates[:1], candidate]), candidate, folder)
        if one in ("fp32", precision):
            _require_passed(candidate)
        candidates.append(candidate)
        progress(_SPANS[one][1], f"{one} tested")

    bundle = _with_precisions(bundle, [one for one in candidates if one.verdict().passed])
    bundle.save(folder / BUNDLE_FILE)
    deployment = Deployment(
        bundle_sha256=bundle_checksum(folder),
        target=target,
        precision=precision,
        budget_ms=budget_ms,
        budget_settings=settings,
        recordings=len(recordings),
        baseline_db=tester.held_out.baseline_db,
        scores={name: str(score) for name, score in tester.held_out.baseline.items()},
        verdicts={one.precision: one.verdict() for one in candidates},
    )
    deployment.save(folder)
    return deployment


def _with_precisions(bundle: Bundle, candidates: Sequence[Candidate]) -> Bundle:
    """`bundle` with the graphs of `candidates`, and none that an earlier export left in it."""
    members, specs = dict(bundle.members), {}
    for name, spec in bundle.manifest.graphs.items():
        for lower in {*spec.precisions} - {"fp32"}:
            members.pop(graph_member(name, lower), None)
        graphs = {one.precision: one.graphs[name] for one in candidates if name in one.graphs}
        members |= {graph_member(name, one): graph.SerializeToString() for one, graph in graphs.items()}
        specs[name] = spec.model_copy(update={"precisions": tuple(dict.fromkeys(("fp32", *graphs)))})
    return Bundle(bundle.manifest, members).updated(graphs=specs)


def _build_engines(bundle: Bundle, candidate: Candidate, folder: Path) -> None:
    try:
        find_gpu()
    except SigedgeError:
        return  # the board builds them at self-test
    try:
        with open_route(bundle, Route(backend="tensorrt", precision=candidate.precision), folder) as model:
            for name in bundle.manifest.graphs:
                model.backend(name)
    except SigedgeError as error:
        candidate.findings["problems"] = (str(error),)


def _require_passed(candidate: Candidate) -> None:
    verdict = candidate.verdict()
    if verdict.passed:
        return
    message = (
        f"The model fails the gate in {candidate.precision}, so nothing was written. {verdict.problems[0]}"
    )
    if verdict.float_layers:
        message += (
            f" That is with {len(verdict.float_layers)} of {len(verdict.sensitivity_db)} layers in float."
        )
    if verdict.sensitivity_db:
        message += " Calibrate on recordings like those that it will see, or try another --calibration."
    if candidate.precision != "fp32":
        message += " --precision auto keeps whatever passes."
    elif verdict.losses_db:
        message += " Train the model longer, or on more varied recordings."
    raise SigedgeError(message)


def _check_choice(name: str, value: str, choices: Sequence[str]) -> None:
    if value not in choices:
        raise SigedgeError(f"The {name} cannot be {value!r}. Give one of: {', '.join(choices)}.")


def _within(progress: Progress, start: float, end: float) -> Progress:
    return lambda share_done, status: progress(start + share_done * (end - start), status)
