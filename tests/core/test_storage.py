import pytest

from sigedge import SigedgeError
from sigedge.core.storage import refuse_overwriting, whole_file, whole_folder


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "result.csv"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), whole_file(path) as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert [(one.name, one.read_text()) for one in tmp_path.iterdir()] == [("result.csv", "old")]


def test_a_folder_with_files_is_never_replaced(tmp_path):
    (tmp_path / "mine.txt").touch()
    with pytest.raises(SigedgeError, match="already exists"), whole_folder(tmp_path):
        pass


def test_an_input_is_known_under_another_name(tmp_path):
    (tmp_path / "in.csv").touch()
    (tmp_path / "link.csv").symlink_to(tmp_path / "in.csv")
    with pytest.raises(SigedgeError, match="never overwritten"):
        refuse_overwriting(tmp_path / "link.csv", [tmp_path / "in.csv"])
