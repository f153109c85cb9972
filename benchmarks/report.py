"""A bench report as report.json and one self-contained report.html."""

import base64
from collections.abc import Sequence
from html import escape
from pathlib import Path

from sigedge.benchmarks.bench import ModelReport, Report
from sigedge.benchmarks.denoising import HINDSIGHT, OURS
from sigedge.benchmarks.tables import Table, figures_table
from sigedge.core.storage import PathLike, whole_file

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2530 }
body { max-width: 76rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .25rem .8rem; border-bottom: 1px solid #d8dde3; text-align: right }
th:first-child, td:first-child { text-align: left; padding-left: 0 }
img { max-width: 100%; margin-top: 1rem } h2 { margin-top: 2.5rem } strong { color: #b3261e }
"""


def latency_table(report: Report) -> Table:
    rows = [
        [one.name, one.timed_call, one.runs_on]
        + [f"{ms:.3f}" for ms in (one.latency.p50_ms, one.latency.p99_ms, one.latency.max_ms)]
        for one in report.models
    ]
    return ["model", "call", "runs on", "p50 (ms)", "p99 (ms)", "max (ms)"], rows


def write_report(report: Report, pictures: Sequence[bytes | None], folder: PathLike) -> Path:
    """Write both files into `folder`, and return the page's path."""
    versions = ", ".join(f"{name} {version}" for name, version in report.versions.items())
    late = ", ".join(one.name for one in report.late())
    budget = f"<strong>Over it: {escape(late)}.</strong>" if late else "Every model meets it."
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        f"<title>sigedge report</title><style>{_STYLE}</style>",
        f"<h1>sigedge report</h1><p>{escape(str(report.host))}. {escape(versions)}.</p>",
        "<h2>Latency</h2><p>The whole public call on one thread, with no outlier removed.",
        f" The budget for p99 is {report.budget_ms:g} ms. {budget}</p>" if report.budget_ms else "</p>",
        _table(latency_table(report)),
        *(_section(model, picture) for model, picture in zip(report.models, pictures, strict=True)),
    ]
    page = Path(folder) / "report.html"
    with whole_file(page) as html, whole_file(page.with_suffix(".json")) as json:
        html.write_text("\n".join([*parts, "</html>\n"]), encoding="utf-8")
        json.write_text(report.model_dump_json(indent=1), encoding="utf-8")
    return page


def _section(model: ModelReport, picture: bytes | None) -> str:
    notes = f"Scored on {escape(model.data)}."
    if HINDSIGHT in model.figures:
        lead_db = model.figures[OURS]["SNR (dB)"] - model.figures[HINDSIGHT]["SNR (dB)"]
        notes += (
            f" The model {'leads' if lead_db >= 0 else '<strong>trails</strong>'} the best classical "
            "filter by "
            f"{abs(lead_db):.2f} dB. That filter is picked for each case with knowledge of the clean signal."
        )
    if model.fallback:
        notes += f" <strong>{escape(model.fallback)}</strong>"
    section = f"<h2>{escape(model.name)}</h2><p>{notes}</p>{_table(figures_table(model.figures))}"
    if picture:
        source = f"data:image/png;base64,{base64.b64encode(picture).decode()}"
        section += f'<img alt="One case before and after, the part removed, and densities" src="{source}">'
    return section


def _table(table: Table) -> str:
    header, rows = table
    lines = [("th", header), *(("td", row) for row in rows)]
    cells = ("".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in line) for tag, line in lines)
    return "<table>" + "".join(f"<tr>{line}</tr>" for line in cells) + "</table>"
