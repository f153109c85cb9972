import os

from sigedge.board.deployment.host import describe_host


def test_a_jetson_is_named_with_its_jetpack_and_power_mode(tmp_path, monkeypatch):
    files = {
        "etc/nv_tegra_release": "# R36 (release), REVISION: 4.3, GCID: 1, BOARD: generic, EABI: aarch64\n",
        "sys/firmware/devicetree/base/model": "NVIDIA Jetson Orin Nano Developer Kit\0",
        "bin/nvpmodel": "#!/bin/sh\necho 'NV Power Mode: 15W'\necho 0\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(text)
    (tmp_path / "bin/nvpmodel").chmod(0o755)
    monkeypatch.setenv("PATH", os.fspath(tmp_path / "bin"))
    expected = "NVIDIA Jetson Orin Nano Developer Kit, JetPack 6.1 or 6.2 (L4T 36.4.3), power mode 15W"
    assert str(describe_host(tmp_path)) == expected
    (tmp_path / "bin/nvpmodel").unlink()
    assert describe_host(tmp_path).power_mode is None


def test_a_pc_is_named_by_its_processor(tmp_path):
    (tmp_path / "proc").mkdir()
    (tmp_path / "proc/cpuinfo").write_text("processor\t: 0\nmodel name\t: Some CPU @ 2 GHz\n")
    assert str(describe_host(tmp_path)) == "Some CPU @ 2 GHz, not a Jetson"
