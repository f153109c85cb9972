import numpy as np
import pytest

import sigedge
from sigedge import Recording, SigedgeError
from sigedge.core.simulate.sources import machinery, scribbles
from sigedge.export.trials import make_trial


@pytest.mark.parametrize("name", ["signals", "digits"])
def test_the_trial_is_repeatable_and_uses_the_users_sources(rng, name):
    model = sigedge.load(name, threads=1)
    own = scribbles(rng, 20, (28, 28)).reshape(20, -1) if name == "digits" else machinery(rng, 9000)[None]
    simulated, measured = (make_trial(model.bundle, data, "calibration") for data in ([], [Recording(own)]))
    scores = simulated(model)
    assert min(score.value for score in scores.values()) > 5
    assert simulated(model) == scores
    assert np.isfinite([score.value for score in measured(model).values()]).all()
    assert measured(model) != scores


def test_too_little_data_is_refused():
    with pytest.raises(SigedgeError, match="8 or more"):
        make_trial(sigedge.load("signals").bundle, [Recording(np.arange(600.0)[None])], "held_out")
