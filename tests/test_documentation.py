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
from sigedge.board.daemon.config import MonitorSettings, PipelineSettings
from sigedge.board.daemon.sinks import sink_class
from sigedge.board.daemon.sinks.base import Sink
from sigedge.board.devices import Source, source_class
from sigedge.cli.main import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, kind):
    return re.findall(rf"```{kind}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def command_lines(text):
    return [shlex.split(line, comments=True) for line in text.splitlines()]


@pytest.mark.parametrize("page", ["docs/magnetometer.md", "docs/spectrometer.md"])
def test_the_opening_examples_run(page, cli):
    for _, *arguments in command_lines(blocks(page, "console")[0]):
        cli(*arguments)
    names = {}
    exec(blocks(page, "python")[0], names)
    assert Path("clean.png").exists()
    assert names["clean"].ndim == 2


def test_every_command_of_the_readme_runs_here_or_elsewhere_in_ci(cli):
    ci_script = (ROOT / ".ci/run").read_text()
    elsewhere = {
        "pip install .": "check_readme_install.sh",
        "pip install .[sdk]": "make demo",  # which installs that extra
        "make demo": "make demo",
        "make test": "make test",
    }
    for words in command_lines("".join(blocks("README.md", "console"))):
        if words[0] == "sigedge":
            cli(*words[1:])
        else:
            assert elsewhere[" ".join(words)] in ci_script
    names = {}
    exec("".join(blocks("README.md", "python")), names)
    np.testing.assert_allclose(names["clean"], sigedge.read("clean.csv").values, atol=1e-3)
    assert Path("report/report.html").exists()


def test_the_command_reference_is_current():
    expected = runpy.run_path(ROOT / "scripts/command_reference.py")["reference"]()
    assert (ROOT / "docs/commands.md").read_text() == expected, "Run: python scripts/command_reference.py"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_and_their_flags_exist(page):
    text = page.read_text()
    code = re.findall(r"```console\n(.*?)```", text, re.DOTALL) + re.findall(r"`(sigedge [^`]*)`", text)
    code += re.findall(r"^    (.*)", text, re.MULTILINE)
    for line in re.findall(r"^sigedge ([a-z][^#\n]*)", "\n".join(code), re.MULTILINE):
        command, words = main, line.replace("[", " ").replace("]", " ").split()
        while isinstance(command, click.Group) and words and words[0].islower():
            command = command.commands[words.pop(0)]
        known = {flag for one in command.params for flag in one.opts + one.secondary_opts}
        assert {word for word in words if re.match("--?[a-z]", word)} <= {"--help", *known}, line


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
    for name in ("serial", "udp", "file", "folder"):  # which loads the modules of all kinds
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
