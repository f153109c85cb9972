"""A fixed filter's taps as a C header, for firmware."""

import re

from sigedge.core.bundle import Bundle
from sigedge.core.errors import SigedgeError
from sigedge.core.storage import PathLike, whole_file


def write_c_header(bundle: Bundle, path: PathLike) -> None:
    manifest = bundle.manifest
    if manifest.runner != "fir":
        raise SigedgeError(f"{manifest.name} is no fixed filter. Only `train lms` models have a C header.")
    taps = manifest.settings["taps"]
    name = "SIGEDGE_" + re.sub(r"[^A-Z0-9]+", "_", manifest.name.upper())
    values = "".join(f"    {float(tap):.9e}f,\n" for tap in taps)
    with whole_file(path) as scratch:
        scratch.write_text(
            "/* y[n] = sum of TAPS[HALF_WIDTH + i] * x[n + i], for i from -HALF_WIDTH to HALF_WIDTH.\n"
            " * Past each end, continue x on the least-squares line of its last HALF_WIDTH + 1 points. */\n"
            f"#ifndef {name}_H\n#define {name}_H\n\n"
            f"#define {name}_HALF_WIDTH {len(taps) // 2}\n\n"
            f"static const float {name}_TAPS[{len(taps)}] = {{\n{values}}};\n\n#endif\n"
        )
