import numpy as np

import sigedge
from sigedge.board.codec.archive import Archive
from sigedge.board.codec.companions import read_companions
from sigedge.board.codec.verify import find_problems
from sigedge.io import Variables


def test_every_format_still_decodes_to_what_it_did(old_archives):
    expected = {path.parent: np.load(path.with_name("expected.npz")) for path in old_archives}
    assert 2 * len(old_archives) == sum(map(len, expected.values()))
    for path in old_archives:
        stored = expected[path.parent]
        decoded, then = sigedge.decompress(path.read_bytes()), stored[f"{path.stem}.decoded"]
        if path.stem.startswith("lossless"):
            assert decoded.tobytes() == stored[f"{path.stem}.original"].tobytes(), path.name
        assert (decoded.shape, decoded.dtype) == (then.shape, then.dtype)
        np.testing.assert_allclose(decoded, then, rtol=0, atol=1 if then.dtype.kind == "i" else 0.05)
        original = Variables({"scans": stored[f"{path.stem}.original"]}, main="scans")
        assert not find_problems(Archive(path.read_bytes()), original), path.name


def test_format_1_still_gives_its_other_variables(old_archives):
    variables = read_companions(Archive(old_archives[0].with_name("lossless_variables.sgz").read_bytes()))
    assert (variables.main, variables.rate_hz) == ("run/scans", 25e6)
    assert variables.arrays["run/tx"].tolist() == [[0, 1], [2, 3]]
    assert variables.attributes[""]["probe"] == "5 MHz, Ø 10"
