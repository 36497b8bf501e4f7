"""The package index that the user has configured, for uv or for pip."""

import configparser
import os
import tomllib
from collections.abc import Iterator
from pathlib import Path


def configured_index() -> str | None:
    """The index's address, or None where the libraries' default applies."""
    return next((address for address in _candidates() if address), None)


def _candidates() -> Iterator[str | None]:
    for variable in ("UV_DEFAULT_INDEX", "UV_INDEX_URL", "PIP_INDEX_URL"):
        yield os.environ.get(variable)
    user = Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config").expanduser()
    for path in (os.environ.get("UV_CONFIG_FILE"), user / "uv/uv.toml", "/etc/uv/uv.toml"):
        yield index_in_uv_toml(_read(path))
    for path in (
        os.environ.get("PIP_CONFIG_FILE"),
        user / "pip/pip.conf",
        Path("~/.pip/pip.conf").expanduser(),
        "/etc/pip.conf",
        "/etc/xdg/pip/pip.conf",
    ):
        yield index_in_pip_conf(_read(path))


def index_in_uv_toml(text: str) -> str | None:
    try:
        settings = tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        return None  # uv itself says what is wrong with it
    defaults = [index.get("url") for index in settings.get("index", []) if index.get("default")]
    addresses = [*defaults, settings.get("pip", {}).get("index-url"), settings.get("index-url")]
    return next((str(address) for address in addresses if address), None)


def index_in_pip_conf(text: str) -> str | None:
    settings = configparser.RawConfigParser()
    try:
        settings.read_string(text)
    except configparser.Error:
        return None
    for section in ("install", "global"):
        for key in ("index-url", "index_url"):
            if settings.has_option(section, key):
                return settings.get(section, key)
    return None


def _read(path: str | Path | None) -> str:
    try:
        return Path(path).read_text(errors="replace") if path else ""
    except OSError:
        return ""
