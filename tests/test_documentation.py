import importlib
import re
import runpy
import shlex
from pathlib import Path
from typing import get_args

import click
import numpy as np
import pytest

import sigedge
from sigedge.benchmarks.harness import SUITES
from sigedge.board.daemon.config import MonitorSettings, PipelineSettings
from sigedge.board.daemon.sinks import sink_class
from sigedge.board.daemon.sinks.base import Sink
from sigedge.board.devices import source_class
from sigedge.board.devices.base import Source
from sigedge.cli.main import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, kind):
    return re.findall(rf"```{kind}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def command_lines(text):
    return [shlex.split(line, comments=True) for line in text.splitlines()]


@pytest.mark.parametrize("page", ["magnetometer", "spectrometer", "ultrasound", "pipelines"])
def test_the_opening_examples_run(page, cli):
    page = f"docs/{page}.md"
    for text in blocks(page, "toml"):
        Path(text.splitlines()[0].removeprefix("# ")).write_text(text)
    for _, *arguments in command_lines(blocks(page, "console")[0]):
        cli(*arguments)
        assert "-o" not in arguments or Path(arguments[arguments.index("-o") + 1]).exists()
    exec("".join(blocks(page, "python")[: 2 if "pipelines" in page else 1]), {})


def test_the_readmes_own_commands_run(cli):
    """Its pip and make lines set up environments, so .ci/run runs those."""
    for program, *arguments in command_lines("".join(blocks("README.md", "console"))):
        if program == "sigedge":
            cli(*arguments)
    names = {}
    exec("".join(blocks("README.md", "python")), names)
    np.testing.assert_allclose(names["clean"], sigedge.read("clean.csv").values, atol=1e-3)
    assert Path("report/report.html").exists()


def test_the_generated_files_are_current():
    for name, make in runpy.run_path(ROOT / "scripts/generate.py")["FILES"].items():
        assert (ROOT / name).read_text() == make(), f"{name} is stale. Run: python scripts/generate.py"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_in_the_docs_is_parsed_by_the_real_one(page):
    """Prose may leave out what is required, and put a word in capitals for a value."""
    text = page.read_text()
    code = re.findall(r"```console\n(.*?)```", text, re.DOTALL) + re.findall(r"`(sigedge [^`]*)`", text)
    code += re.findall(r"^    (.*)", text, re.MULTILINE)
    for line in re.findall(r"^sigedge ([a-z][^#\n]*)", "\n".join(code), re.MULTILINE):
        command, words = main, shlex.split(re.sub(r"[][]", " ", line))
        while isinstance(command, click.Group) and words and words[0].islower():
            command = command.commands[words.pop(0)]
        context = click.Context(command)
        try:
            given = command.make_parser(context).parse_args([*words, "VALUE"])[0]
        except click.NoSuchOption as error:
            pytest.fail(f"{line}: {error}")
        for option in command.get_params(context):
            value = given.get(option.name)
            if isinstance(value, str) and not value.isupper() and not isinstance(option.type, click.Path):
                option.type.convert(value, option, context)
        if isinstance(name := given.get("suite"), str) and name.islower():
            assert name in SUITES


def test_the_api_reference_names_what_is_public_and_what_exists():
    text = (ROOT / "docs/api.md").read_text()
    assert set(re.findall(r"^\| `(\w+)", text.partition("## Models")[0], re.MULTILINE)) == set(
        sigedge.__all__
    )
    functions = re.findall(r"\| `(\w+)` \| `(\w+\.[\w.]+)` \|", text.partition("## Behind")[2])
    assert functions
    for function, module in functions:
        assert callable(getattr(importlib.import_module(f"sigedge.{module}"), function))


def test_every_key_of_the_daemon_is_documented():
    for name in (
        "serial",
        "udp",
        "file",
        "folder",
        "iio",
        "seabreeze",
    ):  # which loads the modules of all kinds
        source_class(name)
    for name in ("file", "zmq", "mqtt"):
        sink_class(name)
    tables = [PipelineSettings, MonitorSettings, Source.Settings, Sink.Settings]
    keys = set()
    while tables:
        table = tables.pop()
        if table.__module__.startswith("sigedge."):  # and not a test's own driver
            keys |= set(table.model_fields)
            nested = (one for field in table.model_fields.values() for one in get_args(field.annotation))
            tables += table.__subclasses__() + [one for one in nested if hasattr(one, "model_fields")]
    text = (ROOT / "docs/daemon.md").read_text()
    assert {"baud", "checksum", "keep_gb"} <= keys
    assert [key for key in keys if not re.search(rf"`{key}`|\b{key} = |\.{key}\]", text)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings]
