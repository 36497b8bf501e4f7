"""The package indexes that the user has configured, for pip or for uv."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote, unquote, urlsplit

from tfrepro.releases import packed
from tfrepro.releases.pip_config import is_on, pip_settings
from tfrepro.releases.uv_config import uv_settings

# What an [[index]] of uv.toml says of how to ask it.
_INDEX_OPTIONS = ("authenticate", "ignore-error-codes", "cache-control")


@dataclass(frozen=True)
class Indexes:
    """Where packages come from. Each address has its credentials, and a path is a file: address."""

    default: str | None = None  # None where the installer's own applies
    preferred: tuple[str, ...] = ()  # uv's, where the first that has a package wins
    extra: tuple[str, ...] = ()  # pip's, where the best version of all wins
    find_links: tuple[str, ...] = ()
    no_index: bool = False
    trusted_hosts: tuple[str, ...] = ()  # a requirements file's, beside the user's own
    chosen_strategy: str | None = None
    options: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # by address

    @classmethod
    def configured(cls) -> Self:
        indexes = cls._of_the_user()
        if pack := packed.current():  # only what needs no network
            folders = filter(path_of, indexes.find_links)
            return cls(find_links=((pack.folder / packed.WHEELS).as_uri(), *folders), no_index=True)
        return indexes

    @classmethod
    def _of_the_user(cls) -> Self:
        pip, uv = pip_settings(), uv_settings()
        preferred = _in_variable("UV_INDEX") + _in_variable("UV_EXTRA_INDEX_URL")
        defaults = _in_variable("UV_DEFAULT_INDEX") + _in_variable("UV_INDEX_URL")
        # Whoever gives uv an index has not switched indexes off.
        is_off = is_on(pip.get("no-index")) and not (defaults or preferred)
        defaults += _in_variable("PIP_INDEX_URL")
        links = [*os.environ.get("UV_FIND_LINKS", "").split(","), *uv.get("find-links", ())]
        options = {}
        for table in uv.get("index", ()):
            address = _with_credentials(table.get("name"), as_address(table["url"]))
            options[address] = {key: table[key] for key in _INDEX_OPTIONS if key in table}
            if table.get("format") == "flat" and not table.get("explicit"):
                links.append(address)
            elif table.get("default"):
                defaults.append(address)
            elif not table.get("explicit"):
                preferred.append(address)
        defaults += [uv.get("index-url", ""), pip.get("index-url", "")]
        return cls(
            default=next(iter(_addresses(defaults)), None),
            preferred=_addresses([*preferred, *uv.get("extra-index-url", ())]),
            extra=_addresses(pip.get("extra-index-url", "").split()),
            find_links=_addresses([*links, *pip.get("find-links", "").split()]),
            no_index=is_off or bool(uv.get("no-index")),
            chosen_strategy=os.environ.get("UV_INDEX_STRATEGY") or uv.get("index-strategy"),
            options=options,
        )

    @property
    def further(self) -> list[str]:
        """List the indexes that are asked before the default one. pip skips a missing folder."""
        if self.no_index:
            return []
        return list(filter(_exists, dict.fromkeys([*self.preferred, *self.extra])))

    @property
    def links(self) -> list[str]:
        return list(filter(_exists, dict.fromkeys(self.find_links)))

    @property
    def strategy(self) -> str:
        """Say how to choose among indexes, in uv's words."""
        if self.chosen_strategy or not self.extra:
            return self.chosen_strategy or "first-index"
        return "unsafe-first-match" if self.preferred else "unsafe-best-match"

    def without_remote_extras(self) -> Self:
        extra, links = (tuple(filter(path_of, group)) for group in (self.extra, self.find_links))
        return replace(self, extra=extra, find_links=self.find_links if self.no_index else links)

    @property
    def identity(self) -> list[object]:
        """Give all that decides what is installed, so no password. With no settings it is empty."""
        groups = ([self.default] if self.default else [], self.further, self.links)
        if not (any(groups) or self.no_index):
            return []
        addresses = [list(map(without_login, group)) for group in groups]
        return [addresses, self.no_index, self.strategy]


def configured_index() -> str | None:
    """Give the default index's address, or None where the libraries' applies."""
    return Indexes.configured().default


def as_address(text: str) -> str:
    if re.match(r"(?i)[a-z][a-z0-9+]*://", text):
        return text
    return Path(os.path.abspath(os.path.expanduser(text.removeprefix("file:")))).as_uri()


def path_of(address: str) -> Path | None:
    """Give the path that a file: address stands for."""
    parts = urlsplit(address)
    return Path(unquote(parts.path)) if parts.scheme == "file" else None


def with_login(address: str, name: str, password: str) -> str:
    login = f"{quote(name, safe='')}:{quote(password, safe='')}"
    return without_login(address).replace("://", f"://{login}@", 1)


def without_login(text: str) -> str:
    """Take the name and the password out of each address in a text."""
    return re.sub(r"://[^/\s]*@", "://", text)


def _exists(address: str) -> bool:
    path = path_of(address)
    return path is None or os.path.exists(path)


def _addresses(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(as_address(text.strip()) for text in texts if text.strip())


def _in_variable(variable: str) -> list[str]:
    """Read addresses, each of which may be written NAME=ADDRESS."""
    found = []
    for word in os.environ.get(variable, "").split():
        named = re.fullmatch(r"([\w.-]+)=(.+)", word)
        found.append(_with_credentials(named[1], named[2]) if named else word)
    return found


def _with_credentials(name: str | None, address: str) -> str:
    prefix = "UV_INDEX_" + re.sub(r"[^A-Z0-9]", "_", (name or "").upper())
    user, password = (os.environ.get(f"{prefix}_{part}", "") for part in ("USERNAME", "PASSWORD"))
    return with_login(address, user, password) if name and (user or password) else address
