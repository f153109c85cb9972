import pytest

from sigedge import SigedgeError, read


@pytest.fixture
def read_text(tmp_path):
    """Reads text as the file that holds it."""

    def run(text, written_as="utf-8", name="data.csv", **options):
        (tmp_path / name).write_bytes(text.encode(written_as))
        return read(tmp_path / name, **options)

    return run


@pytest.fixture
def refusal(read_text):
    """The message with which text is refused."""

    def run(text, **options):
        with pytest.raises(SigedgeError) as caught:
            read_text(text, **options)
        return str(caught.value)

    return run
