from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from sigedge import SigedgeError
from sigedge.cli.data_files import pair_outputs, reading_options


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_command_gets_only_the_options_given():
    @click.command()
    @click.argument("path")
    @reading_options
    def command(path, reading):
        click.echo(f"{path} {reading}")

    result = CliRunner().invoke(command, ["a.csv", "--rate", "5", "--columns", "x,y"])
    assert result.output == "a.csv {'columns': 'x,y', 'rate_hz': 5.0}\n"


@pytest.mark.parametrize(
    ("inputs", "output", "suffix", "expected"),
    [
        (["a.csv"], "b.h5", None, ["b.h5"]),
        (["a.csv"], "out/", None, ["out/a.csv"]),
        (["in/a.wav", "b.ttt"], "out", None, ["out/a.wav", "out/b.csv"]),
        (["a.wav", "b.ttt"], "out", "npz", ["out/a.npz", "out/b.npz"]),
        (["scans/*.txt", "b.csv"], "out", None, ["out/scans.csv", "out/b.csv"]),
    ],
)
def test_names_of_outputs(inputs, output, suffix, expected):
    assert [written for _, written in pair_outputs(inputs, output, suffix)] == list(map(Path, expected))


@pytest.mark.parametrize(
    ("inputs", "output", "cause"),
    [
        (["one/a.csv", "two/a.txt"], "out", "both"),
        (["a.csv", "b.csv"], "out.csv", "need a folder"),
        (["a.csv"], "./a.csv", "never overwritten"),
        (["a.csv", "b.csv"], ".", "never overwritten"),
        (["*.csv"], "a.csv", "never overwritten"),
        (["."], "a.csv", "never overwritten"),
    ],
)
def test_refusals(inputs, output, cause):
    Path("a.csv").write_text("1\n")
    with pytest.raises(SigedgeError, match=cause):
        pair_outputs(inputs, output)
