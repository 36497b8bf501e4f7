"""Reads the settings that `pip install` would run with: its files, and the PIP_* variables."""

import configparser
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from tfrepro.errors import UsageError

_SECTIONS = ("global", "install")  # the later wins, whichever file it is in
_OTHER_SPELLINGS = {"pypi-url": "index-url", "default-timeout": "timeout"}


def pip_settings() -> dict[str, str]:
    """Give each option by its long name, such as "extra-index-url"."""
    sections: dict[str, dict[str, str]] = {name: {} for name in _SECTIONS}
    for path in _files():
        parser = _parse(path)
        for name in _SECTIONS:
            for key, value in parser.items(name) if parser.has_section(name) else ():
                sections[name][_option_name(key)] = value
    variables = {}
    for key, value in os.environ.items():
        if key.startswith("PIP_"):
            variables[_option_name(key.removeprefix("PIP_"))] = value
    settings = {}
    for layer in (*sections.values(), variables):
        settings.update({key: value for key, value in layer.items() if value})
    return settings


def is_on(value: str | None) -> bool:
    return (value or "").lower() in ("1", "y", "yes", "t", "true", "on")


def user_config_folder() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config").expanduser()


def system_config_folders() -> list[Path]:
    return [Path(folder) for folder in (os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(":")]


def _option_name(key: str) -> str:
    name = key.lower().replace("_", "-").removeprefix("--")
    return _OTHER_SPELLINGS.get(name, name)


def _files() -> Iterator[Path]:
    """List the files from the weakest to the strongest."""
    named = os.environ.get("PIP_CONFIG_FILE")
    if named == os.devnull:
        return
    if sys.platform == "darwin":
        yield Path("/Library/Application Support/pip/pip.conf")
    else:
        for folder in system_config_folders():
            yield folder / "pip/pip.conf"
        yield Path("/etc/pip.conf")
    if not (named and os.path.exists(named)):
        yield Path("~/.pip/pip.conf").expanduser()
        on_a_mac = Path("~/Library/Application Support/pip").expanduser()
        yield (on_a_mac if os.path.isdir(on_a_mac) else user_config_folder() / "pip") / "pip.conf"
    # The active environment's is the one that `pip` reads, if tfrepro is installed elsewhere.
    for environment in (os.environ.get("VIRTUAL_ENV"), sys.prefix):
        if environment:
            yield Path(environment, "pip.conf")
    if named:
        yield Path(named)


def _parse(path: Path) -> configparser.RawConfigParser:
    parser = configparser.RawConfigParser()
    try:
        parser.read(path, encoding="utf-8-sig")  # it passes over a file that cannot be opened
    except (configparser.Error, UnicodeError) as error:
        # The error's own text quotes the line, which may hold a password.
        raise UsageError(
            f"{path} is no valid pip.conf ({type(error).__name__}): mend it."
        ) from None
    return parser
