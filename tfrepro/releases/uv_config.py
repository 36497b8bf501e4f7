"""Reads what the user's uv.toml says of reaching an index."""

import os
import tomllib
from pathlib import Path
from typing import Any

from tfrepro.errors import UsageError
from tfrepro.releases.pip_config import is_on, system_config_folders, user_config_folder

# All else in it would change what is installed.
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


def uv_settings() -> dict[str, Any]:
    """Merge the user's and the system's uv.toml as uv does."""
    merged: dict[str, Any] = {}
    for path in _files():
        try:
            settings = _settings_in(path.read_text("utf-8-sig"), path.absolute().parent)
        except OSError:
            continue
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise UsageError(f"{path} is no valid uv.toml ({error}): mend it.") from None
        for key, value in settings.items():
            if isinstance(value, list):
                merged[key] = [*merged.get(key, []), *value]
            else:
                merged.setdefault(key, value)
    return merged


def _settings_in(text: str, folder: Path) -> dict[str, Any]:
    def located(address: str) -> str:
        return address if "://" in address else str(folder / address)

    given = tomllib.loads(text)
    kept = {
        key: value
        for key, value in (given | given.get("pip", {})).items()
        if key in _ABOUT_CONNECTIONS
    }
    for index in kept.get("index", ()):
        index["url"] = located(index["url"])
    if "index-url" in kept:
        kept["index-url"] = located(kept["index-url"])
    for key in {"extra-index-url", "find-links"} & kept.keys():
        kept[key] = list(map(located, kept[key]))
    return kept


def _files() -> list[Path]:
    if own := os.environ.get("UV_CONFIG_FILE"):
        return [Path(own)]
    if is_on(os.environ.get("UV_NO_CONFIG")):
        return []
    system = (folder / "uv/uv.toml" for folder in (*system_config_folders(), Path("/etc")))
    return [user_config_folder() / "uv/uv.toml", *[path for path in system if path.exists()][:1]]
