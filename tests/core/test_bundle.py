import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

import sigedge
from sigedge.board.backends.cpu import CpuBackend
from sigedge.board.tasks import builtin_paths
from sigedge.core.bundle import read_bundle

STORED = Path(__file__).parent / "format_1"


def rewritten(source, target, change):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(name, old.read(name)))
    return target


@pytest.mark.parametrize("name", builtin_paths())
def test_a_built_in_is_small_and_gives_its_reference_outputs(name, tmp_path):
    path = builtin_paths()[name]
    bundle = read_bundle(path)
    assert bundle.manifest.name == name
    assert path.stat().st_size <= (10e6 if bundle.manifest.task == "separate" else 3e6)
    for graph in bundle.manifest.graphs:
        inputs, expected = bundle.reference(graph)
        for found, wanted in zip(CpuBackend(bundle.graph(graph)).run(inputs), expected, strict=True):
            assert np.linalg.norm(found - wanted) <= 1e-3 * np.linalg.norm(wanted)
    bundle.save(tmp_path / "copy.sigedge")
    copy = read_bundle(tmp_path / "copy.sigedge")
    assert (copy.manifest, copy.members) == (bundle.manifest, bundle.members)


@pytest.mark.parametrize("runner", ["series", "spectrum", "fir"])
def test_bundles_of_format_1_give_what_they_gave(runner):
    stored = np.load(STORED / "denoised.npz")
    np.testing.assert_allclose(
        sigedge.load(STORED / f"{runner}.sigedge").denoise(stored["noisy"]), stored[runner], atol=1e-3
    )


def test_every_cut_and_flipped_byte_is_an_error_or_harmless(tmp_path, rng):
    whole, path = (STORED / "fir.sigedge").read_bytes(), tmp_path / "m.sigedge"
    original = read_bundle(STORED / "fir.sigedge")
    for length in (0, 10, len(whole) // 2, len(whole) - 1):
        path.write_bytes(whole[:length])
        with pytest.raises(sigedge.SigedgeError, match="cut short"):
            sigedge.load(path)
    for place in [*rng.integers(len(whole), size=100), *range(len(whole) - 300, len(whole))]:
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :])
        try:
            opened = read_bundle(path)
        except sigedge.SigedgeError:
            continue
        assert (opened.manifest, opened.members) == (original.manifest, original.members)


def test_a_swapped_member_is_noticed(tmp_path):
    path = rewritten(
        STORED / "fir.sigedge", tmp_path / "m", lambda name, old: old + b" " * name.endswith("onnx")
    )
    with pytest.raises(sigedge.SigedgeError, match="checksum"):
        read_bundle(path)


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    def newer(name, content):
        return (
            json.dumps({**json.loads(content), "format_version": 3}) if name == "manifest.json" else content
        )

    with pytest.raises(sigedge.SigedgeError, match=r"format 3.*Upgrade"):
        sigedge.load(rewritten(STORED / "fir.sigedge", tmp_path / "m", newer))
