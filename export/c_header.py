"""A fixed filter as a C header, for firmware."""

import re
from string import Template

from sigedge.core.bundle import Bundle
from sigedge.core.errors import SigedgeError
from sigedge.core.storage import PathLike, whole_file
from sigedge.export.templating import template


def write_c_header(bundle: Bundle, path: PathLike) -> None:
    manifest = bundle.manifest
    if manifest.runner != "fir":
        raise SigedgeError(f"{manifest.name} is no fixed filter. Only `train lms` models have a C header.")
    taps = [float(tap) for tap in manifest.settings["taps"]]
    if max(map(abs, taps)) >= 2:
        raise SigedgeError(
            f"{manifest.name} has a tap of 2 or more, too large for fixed point. Train it again."
        )
    name, half_width = "sigedge_" + re.sub(r"[^a-z0-9]+", "_", manifest.name.lower()), len(taps) // 2
    text = Template(template("filter.h")).substitute(
        name=name,
        NAME=name.upper(),
        half_width=half_width,
        count=len(taps),
        divisor=half_width * (half_width + 1) * (half_width + 2),
        float_taps="".join(f"    {tap:.9e}f,\n" for tap in taps),
        fixed_taps="".join(f"    {round(tap * 2**30)},\n" for tap in taps),
    )
    with whole_file(path) as scratch:
        scratch.write_text(text, encoding="ascii")
