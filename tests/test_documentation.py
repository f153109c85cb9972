import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", ["README.md", "docs/magnetometer.md", "docs/spectrometer.md"])
def test_the_opening_examples_run(page, cli):
    text = (ROOT / page).read_text()
    commands, script = (
        re.search(rf"```{kind}\n(.*?)```", text, re.DOTALL)[1] for kind in ("console", "python")
    )
    for command in commands.splitlines():
        cli(*shlex.split(command)[1:])
    names = {}
    exec(script, names)
    assert Path("clean.png").exists()
    assert names["clean"].ndim == 2


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings]
