import numpy as np

from sigedge.core.recording.recording import Recording


def read(path, options):
    return Recording(np.atleast_2d(np.load(path)).astype(np.float64), options.rate_hz, kind=options.kind)


def write(path, recording):
    np.save(path, recording.values)
