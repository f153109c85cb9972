import click
import pytest

from sigedge.cli.main import main


def numeric_options(command, words=()):
    for one in command.params:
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
