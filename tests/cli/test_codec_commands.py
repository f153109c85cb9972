from pathlib import Path

import h5py
import numpy as np
import pytest
from scipy.io import loadmat, savemat

import sigedge
from sigedge.core.simulate.ultrasound import ultrasound_scans

SCANS = ultrasound_scans(np.random.default_rng(1), 24, 400, 0.1)


@pytest.fixture
def saved(cli):
    arrays = {
        "scans": SCANS.reshape(2, 3, 4, 400),
        "rate_hz": 25e6,
        "tx": np.arange(24, dtype="u1"),
        "by": "Ø",
    }
    np.savez("in.npz", **arrays)
    return dict(np.load("in.npz"))


def test_npz_comes_back_whole(cli, saved):
    assert "lossless" in cli("compress", "in.npz", "-o", "a.sgz")
    assert "keeps its promise" in cli("verify", "a.sgz", "in.npz")
    cli("decompress", "a.sgz", "-o", "out.npz")
    found = dict(np.load("out.npz"))
    assert list(found) == list(saved)
    for name, array in saved.items():
        np.testing.assert_array_equal(found[name], array, strict=True)


def test_hdf5_keeps_groups_and_attributes(cli):
    with h5py.File("in.h5", "w") as file:
        file.attrs["operator"] = "night shift"
        file.create_dataset("run/scans", data=SCANS.astype(">i4")).attrs["rate_hz"] = 5e7
        file["run/x_mm"] = np.linspace(0, 1, 24)
        file["run"].attrs["gains_db"] = [20, 26]
    assert "50,000,000 Hz" in cli(
        "compress", "in.h5", "-o", "a.sgz", "--max-error", 2, "--variable", "run/scans"
    )
    cli("decompress", "a.sgz", "-o", "out.h5")
    with h5py.File("out.h5") as file:
        assert file["run/scans"].dtype == ">i4"
        assert 0 < np.abs(file["run/scans"][:] - SCANS).max() <= 2
        assert (file.attrs["operator"], file["run/scans"].attrs["rate_hz"]) == ("night shift", 5e7)
        assert file["run"].attrs["gains_db"].tolist() == [20, 26]
        np.testing.assert_array_equal(file["run/x_mm"], np.linspace(0, 1, 24))


def test_matlab_columns_with_a_gate(cli):
    savemat("in.mat", {"rf": SCANS.T, "fs": 25e6})
    report = cli("compress", "in.mat", "-o", "a.sgz", "--axis", 0, "--snr-db", 25, "--gate", "100:300")
    assert "samples 100 to 299" in report
    assert "worst stretch" in report
    cli("verify", "a.sgz", "in.mat")
    cli("decompress", "a.sgz", "-o", "out.mat")
    found = loadmat("out.mat")
    assert (found["rf"].shape, found["rf"].dtype, found["fs"].item()) == ((400, 24), np.int16, 25e6)


def test_what_cannot_be_kept_is_named_and_refused(cli, saved):
    cli("compress", "in.npz", "-o", "a.sgz")
    assert "'tx'" in cli("decompress", "a.sgz", "-o", "out.npy", fails=True)
    assert not Path("out.npy").exists()
    cli("decompress", "a.sgz", "-o", "out.npy", "--drop", "--scans", "3:9")
    np.testing.assert_array_equal(np.load("out.npy"), SCANS[3:9], strict=True)

    with h5py.File("in.h5", "w") as file:
        file["scans"] = SCANS
        file.attrs["main"] = file["scans"].ref
    assert "--drop" in cli("compress", "in.h5", "-o", "b.sgz", fails=True)
    assert not Path("b.sgz").exists()
    cli("compress", "in.h5", "-o", "b.sgz", "--drop")


def test_damage_is_named_and_the_rest_salvaged(cli, saved):
    cli("compress", "in.npz", "-o", "a.sgz", "--packet-scans", 8)
    packed = bytearray(Path("a.sgz").read_bytes())
    packed[50] ^= 1  # the first copy of the other variables
    packed[len(packed) // 2] ^= 1
    Path("a.sgz").write_bytes(packed)
    assert "scans 8 to 15" in cli("verify", "a.sgz", fails=True)
    assert "scans 8 to 15" in cli("decompress", "a.sgz", "-o", "out.npz", fails=True)
    assert "scans 8 to 15" in cli("decompress", "a.sgz", "-o", "out.npz", "--salvage")
    found = np.load("out.npz")
    assert (found["lost_scans"].tolist(), found["rate_hz"]) == ([[8, 16]], 25e6)
    np.testing.assert_array_equal(found["scans"].reshape(24, -1)[16:], SCANS[16:])


@pytest.mark.parametrize(
    "options", [(), ("--snr-db", 30), ("--max-error", 2), ("--method", "gan", "--preview")]
)
def test_verify_sees_another_original(cli, saved, options):
    cli("compress", "in.npz", "-o", "a.sgz", *options)
    cli("verify", "a.sgz", "in.npz")
    changed = saved["scans"].copy()
    changed[1, 1, 1, 200:210] += 5000
    for change, named in (
        ({"scans": changed}, "scans 0 to 23"),
        ({"by": "X"}, "'by'"),
        ({"scans": SCANS}, "(24, 400)"),
    ):
        np.savez("other.npz", **saved | change)
        assert named in cli("verify", "a.sgz", "other.npz", fails=True)


def test_a_stream_cut_between_packets_is_noticed(cli):
    stream = sigedge.load("ultrasound").stream(packet_scans=8)
    start, rest = stream.push(SCANS[:16]), stream.push(SCANS[16:]) + stream.flush()
    Path("whole.sgz").write_bytes(start + rest)
    Path("cut.sgz").write_bytes(start)
    assert "end mark" not in cli("verify", "whole.sgz") + cli("decompress", "whole.sgz", "-o", "whole.npy")
    assert "no end mark" in cli("verify", "cut.sgz", fails=True)
    assert "no end mark" in cli("info", "cut.sgz")
    assert "no end mark" in cli("decompress", "cut.sgz", "-o", "cut.npy")
    np.testing.assert_array_equal(np.load("cut.npy"), SCANS[:16])


def test_several_files_go_to_a_folder(cli):
    for name in "ab":
        np.save(name, SCANS)
    cli("compress", "a.npy", "b.npy", "-o", "packed")
    cli("decompress", "packed/a.sgz", "packed/b.sgz", "-o", "back", "--format", "npy")
    np.testing.assert_array_equal(np.load("back/b.npy"), SCANS, strict=True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("compress in.npz -o in.npz", "never overwritten"),
        ("compress in.npz -o out.npz", ".sgz"),
        ("compress absent.npz -o a.sgz", "absent.npz"),
        ("compress in.npz -o a.sgz --snr-db 20 --gate 7", "100:400"),
        ("decompress in.npz -o out.npz", "no sigedge archive"),
        ("decompress absent.sgz -o out.npz", "absent.sgz"),
        ("verify .", "Cannot read"),
    ],
)
def test_mistakes_are_named_and_write_nothing(cli, saved, arguments, cause):
    assert cause in cli(*arguments.split(), fails=True)
    assert [path.name for path in Path().iterdir()] == ["in.npz"]
