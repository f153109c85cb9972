"""Makes each module of a package a subcommand."""

import importlib
import pkgutil
from collections.abc import Iterable

import click


def add_commands(group: click.Group, package: str, package_path: Iterable[str]) -> None:
    for module in pkgutil.iter_modules(package_path):
        command = importlib.import_module(f"{package}.{module.name}").command
        group.add_command(command, module.name.replace("_", "-"))
