import re
import subprocess
import sys

import click
import pytest

from sigedge.cli.main import main


def numeric_options(command, words=()):
    for one in command.get_params(click.Context(command)):
        if isinstance(one.type, click.types.FloatParamType | click.types.IntParamType):
            yield (*words, one.opts[0])
    for name, subcommand in getattr(command, "commands", {}).items():
        yield from numeric_options(subcommand, (*words, name))


@pytest.mark.parametrize("number", ["nan", "inf", "-inf", "1e400", str(10**30), str(-(10**30))])
def test_no_option_takes_a_wild_number(cli, number):
    options = list(numeric_options(main))
    assert ("simulate", "magnetic", "--snr-db") in options
    for *words, flag in options:
        assert f"Invalid value for '{flag}'" in cli(*words, f"{flag}={number}", fails=True)


def test_a_missing_extra_is_named_with_the_command_that_adds_it(tmp_path):
    program = "import sys; sys.modules['torch'] = None; from sigedge.cli.main import main; main()"
    arguments = ["train", "lms", "--simulate", "-o", tmp_path / "m.sigedge"]
    result = subprocess.run([sys.executable, "-c", program, *arguments], capture_output=True, text=True)
    assert result.returncode == 1
    assert re.fullmatch(
        r"Error: .* sdk extra: pip install 'onnx\S+' .*'torch\S+' 'wheel\S+'\n", result.stderr
    )
