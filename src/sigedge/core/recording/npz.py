import numpy as np

from sigedge.core.recording.recording import Recording


def read(path, options):
    z = np.load(path)
    values = z[next(k for k in ("signal", "spectra", "scans") if k in z)].astype(np.float64)
    if "offset" in z:
        values += z["offset"][:, None]
    return Recording(
        values,
        float(z["rate_hz"]) if "rate_hz" in z else None,
        z.get("axis"),
        str(z.get("axis_unit", "")),
        tuple(map(str, z.get("channels", z.get("names", ())))),
        (str(z["unit"]),) * len(values) if "unit" in z else (),
    )


def write(path, recording):
    known = {"rate_hz": recording.rate_hz, "axis": recording.axis}
    np.savez(path, signal=recording.values, **{k: v for k, v in known.items() if v is not None})
