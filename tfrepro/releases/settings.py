"""The package indexes that the user has configured, for uv or for pip."""

import configparser
import os
import re
import sys
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

from tfrepro.errors import UsageError

# What uv.toml says of reaching an index. All else in it would change what is installed.
_ABOUT_CONNECTIONS = {
    "allow-insecure-host",
    "concurrent-downloads",
    "extra-index-url",
    "find-links",
    "http-proxy",
    "https-proxy",
    "index",
    "index-strategy",
    "index-url",
    "keyring-provider",
    "native-tls",
    "no-index",
    "no-proxy",
    "offline",
    "system-certs",
}


def configured_index() -> str | None:
    """The default index's address, with its credentials, or None where the libraries' applies."""
    return next((address for address in _default_indexes() if address), None)


def preferred_indexes() -> list[str]:
    """The addresses that uv asks before the default index."""
    named = [_from_variable(each) for each in os.environ.get("UV_INDEX", "").split()]
    listed = uv_connection_settings().get("index", [])
    return named + [
        _with_credentials(each.get("name"), each["url"])
        for each in listed
        if not (each.get("default") or each.get("explicit") or each.get("format") == "flat")
    ]


def uv_connection_settings() -> dict[str, Any]:
    """Merge the user's and the system's uv.toml as uv does, and keep how to reach an index."""
    merged: dict[str, Any] = {}
    for path in _uv_files():
        try:
            settings = _connection_settings_in(_read(path), path.absolute().parent)
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise UsageError(f"{path} is no valid uv.toml ({error}): mend it.") from None
        for key, value in settings.items():
            if isinstance(value, list):
                merged[key] = [*merged.get(key, []), *value]
            else:
                merged.setdefault(key, value)
    return merged


def _connection_settings_in(text: str, folder: Path) -> dict[str, Any]:
    def located(address: str) -> str:
        return address if "://" in address else str(folder / address)

    given = tomllib.loads(text)
    kept = {k: v for k, v in (given | given.get("pip", {})).items() if k in _ABOUT_CONNECTIONS}
    if "index" in kept:
        kept["index"] = [_undated(each) | {"url": located(each["url"])} for each in kept["index"]]
    if "index-url" in kept:
        kept["index-url"] = located(kept["index-url"])
    for key in {"extra-index-url", "find-links"} & kept.keys():
        kept[key] = list(map(located, kept[key]))
    return kept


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


def _default_indexes() -> Iterator[str | None]:
    for variable in ("UV_DEFAULT_INDEX", "UV_INDEX_URL", "PIP_INDEX_URL"):
        yield _from_variable(os.environ.get(variable, ""))
    settings = uv_connection_settings()
    for each in settings.get("index", []):
        yield _with_credentials(each.get("name"), each["url"]) if each.get("default") else None
    yield settings.get("index-url")
    environments = filter(None, [sys.prefix, os.environ.get("VIRTUAL_ENV")])
    for path in (
        os.environ.get("PIP_CONFIG_FILE"),
        *(Path(folder, "pip.conf") for folder in environments),
        _user_folder() / "pip/pip.conf",
        Path("~/.pip/pip.conf").expanduser(),
        "/etc/pip.conf",
        "/etc/xdg/pip/pip.conf",
    ):
        yield index_in_pip_conf(_read(path))


def _from_variable(text: str) -> str:
    """uv takes an address, or NAME=ADDRESS."""
    named = re.fullmatch(r"([\w.-]+)=(.+)", text.strip())
    return _with_credentials(named[1], named[2]) if named else text.strip()


def _with_credentials(name: str | None, address: str) -> str:
    prefix = "UV_INDEX_" + re.sub(r"[^A-Z0-9]", "_", (name or "").upper())
    login = [os.environ.get(f"{prefix}_{part}", "") for part in ("USERNAME", "PASSWORD")]
    if not (name and any(login)):
        return address
    parts, quoted = urlsplit(address), ":".join(quote(each, safe="") for each in login)
    return parts._replace(netloc=f"{quoted}@{parts.netloc.rpartition('@')[2]}").geturl()


def _undated(index: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in index.items() if key != "exclude-newer"}


def _uv_files() -> list[Path]:
    if own := os.environ.get("UV_CONFIG_FILE"):
        return [Path(own)]
    if os.environ.get("UV_NO_CONFIG", "").lower() in ("1", "true", "yes", "on"):
        return []
    folders = (os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(":")
    system = (Path(folder, "uv/uv.toml") for folder in (*folders, "/etc"))
    return [_user_folder() / "uv/uv.toml", *[path for path in system if path.exists()][:1]]


def _user_folder() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config").expanduser()


def _read(path: str | Path | None) -> str:
    try:
        return Path(path).read_text("utf-8-sig", errors="replace") if path else ""
    except OSError:
        return ""
