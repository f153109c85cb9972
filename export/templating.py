"""The texts in templates/."""

from importlib import resources


def template(name: str) -> str:
    return (resources.files("sigedge.export") / "templates" / name).read_text(encoding="utf-8")
