"""A report as report.json and one self-contained report.html."""

import base64
from collections.abc import Sequence
from html import escape
from pathlib import Path

from sigedge.benchmarks.comparison import OURS
from sigedge.benchmarks.papers.finding import Outcome
from sigedge.benchmarks.reports.records import ModelReport, Report, RouteReport
from sigedge.benchmarks.tables import figures_table, number_text
from sigedge.core.storage import PathLike, whole_file
from sigedge.core.tables import TextTable

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2530 }
body { max-width: 76rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .25rem .8rem; border-bottom: 1px solid #d8dde3; text-align: right }
th:first-child, td:first-child { text-align: left; padding-left: 0 }
img { max-width: 100%; margin-top: 1rem } h2 { margin-top: 2.5rem } strong { color: #b3261e }
.words td, .words th { text-align: left; vertical-align: top }
.words { font-size: 13px } .words td:not(:nth-child(2), :nth-child(n + 7)) { white-space: nowrap }
"""
_PAPERS = (
    "<h2>The five papers</h2><p>Each claim beside what the <i>paper</i> and <i>edge</i> presets reached in "
    "this run. Higher is better. A claim is judged by the paper preset alone, and is not tested at scale "
    "unless that was trained at the paper's size for its whole schedule. The data are not the papers'.</p>"
)


def costs_table(report: Report) -> TextTable:
    rows = {f"{model.name}, {one.route}": _costs(one) for model in report.models for one in model.routes}
    return figures_table(rows, "model and route")


def _costs(route: RouteReport) -> dict[str, float]:
    costs = route.costs
    figures = {
        "p50 (ms)": costs.latency.p50_ms,
        "p99 (ms)": costs.latency.p99_ms,
        "max (ms)": costs.latency.max_ms,
        "cold start (s)": costs.cold_start_s,
        "million samples/s": costs.million_samples_per_s,
        "peak memory (MB)": costs.peak_memory_mb,
        "energy (mJ)": costs.energy_mj,
        "score": route.score,
    }
    return {name: value for name, value in figures.items() if value is not None}


def papers_table(report: Report) -> TextTable:
    def cells(outcome: Outcome | None) -> tuple[str, str]:
        return (number_text(outcome.value), outcome.training) if outcome else ("", "")

    rows = []
    for one in report.papers:
        (paper, paper_training), (edge, edge_training) = cells(one.paper), cells(one.edge)
        claimed = "a lead" if one.claimed is None else f"{one.claimed:g}"
        rows.append(
            [one.method, one.measure, claimed, paper, edge, one.verdict, paper_training, edge_training]
        )
    return ["method", "measure", "claimed", "paper", "edge", "the claim", "paper got", "edge got"], rows


def brief_papers_table(report: Report) -> TextTable:
    """For a terminal: without the training, and with the long column last."""
    header, rows = papers_table(report)
    header, *rows = ([method, *rest[:4], measure] for method, measure, *rest in (header, *rows))
    return header, rows


def write_report(report: Report, pictures: Sequence[Sequence[bytes]], folder: PathLike) -> Path:
    """Write both files into `folder`, and return the page's path."""
    versions = ", ".join(f"{name} {version}" for name, version in report.versions.items())
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        f"<title>sigedge report</title><style>{_STYLE}</style>",
        f"<h1>sigedge report</h1><p>{escape(str(report.host))}. {escape(versions)}.</p>",
        *(f"<p><strong>{escape(problem)}</strong></p>" for problem in report.problems),
        "<h2>Costs</h2><p>Latency is of one real-time step through the public call, on one thread, with no ",
        "outlier removed. A model's first route is the one in use. Its section names the step and the score.",
        f" The budget for p99 is {report.budget_ms:g} ms.</p>" if report.budget_ms else "</p>",
        _table(costs_table(report)),
        *(_section(model, drawn) for model, drawn in zip(report.models, pictures, strict=True)),
        _PAPERS + _table(papers_table(report), "words") if report.papers else "",
    ]
    page = Path(folder) / "report.html"
    with whole_file(page) as html, whole_file(page.with_suffix(".json")) as json:
        html.write_text("\n".join([*parts, "</html>\n"]), encoding="utf-8")
        json.write_text(report.model_dump_json(indent=1), encoding="utf-8")
    return page


def _section(model: ModelReport, pictures: Sequence[bytes]) -> str:
    scores = {method: figures[model.score_name] for method, figures in model.figures.items()}
    best = (max if model.higher_is_better else min)(scores, key=scores.__getitem__)
    standing = (
        "" if best == OURS else f" <strong>The best score is not the model's, but: {escape(best)}.</strong>"
    )
    about = [f"One step: {model.timed_call}.", f"Score: {model.score_name}, on {model.data}.", *model.notes]
    sources = (f"data:image/png;base64,{base64.b64encode(one).decode()}" for one in pictures)
    images = (f'<img alt="A plot for {escape(model.name)}" src="{source}">' for source in sources)
    heading = f"<h2>{escape(model.name)}</h2><p>{escape(' '.join(about))}{standing}</p>"
    return heading + _table(figures_table(model.figures)) + "".join(images)


def _table(table: TextTable, style: str = "figures") -> str:
    header, rows = table
    lines = [("th", header), *(("td", row) for row in rows)]
    cells = ("".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in line) for tag, line in lines)
    return f'<table class="{style}">' + "".join(f"<tr>{line}</tr>" for line in cells) + "</table>"
