"""Package indexes of our own, on loopback or on disk, and the settings that lead to them."""

import hashlib
import io
import json
import os
import tarfile
import zipfile

from support import write


def wheel(name, version, requires=()):
    """Give the name and the bytes of a wheel with one empty module."""
    stem, content = name.replace("-", "_"), io.BytesIO()
    about = f"{stem}-{version}.dist-info"
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    files = {
        f"{stem}.py": "",
        f"{about}/METADATA": metadata + "".join(f"Requires-Dist: {line}\n" for line in requires),
        f"{about}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{about}/RECORD": "",
    }
    with zipfile.ZipFile(content, "w") as archive:
        for path, text in files.items():
            archive.writestr(zipfile.ZipInfo(path), text)
    return f"{stem}-{version}-py3-none-any.whl", content.getvalue()


def source_tree(folder, name, version, code=""):
    """Write a project that builds with no other package. Its build runs `code` first."""
    filename, content = wheel(name, version)
    build = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    write(folder / "pyproject.toml", build)
    backend = f"""{code}
import os
def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    with open(os.path.join(wheel_directory, {filename!r}), "wb") as file:
        file.write({content!r})
    return {filename!r}
"""
    return write(folder / "backend.py", backend).parent


def archive_of(folder):
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w:gz") as archive:
        archive.add(folder, folder.name)
    return content.getvalue()


def hash_of(content):
    return "sha256:" + hashlib.sha256(content).hexdigest()


def serving(*files, days={}, yanked=()):  # noqa: B006
    """Answer as an index with these (name, bytes). `days` has the upload days, by version."""
    contents = dict(files)

    def respond(path):
        last = path.strip("/").rpartition("/")[2]
        if last in contents:
            return 200, "application/octet-stream", contents[last]
        listed = []
        for name, content in contents.items():
            if name.startswith(last.replace("-", "_") + "-"):
                version, hashes = name.split("-")[1], {"sha256": hash_of(content)[7:]}
                file = {"filename": name, "url": f"/{name}", "hashes": hashes}
                file["yanked"] = version in yanked
                if version in days:
                    file["upload-time"] = f"{days[version]}T00:00:00Z"
                listed.append(file)
        page = json.dumps({"meta": {"api-version": "1.0"}, "name": last, "files": listed})
        return 200 if listed else 404, "application/vnd.pypi.simple.v1+json", page.encode()

    return respond


def on_disk(folder, *files):
    """Write an index whose folders each have an index.html, and give its address."""
    for name, content in files:
        page = folder / name.partition("-")[0].replace("_", "-") / "index.html"
        earlier = page.read_text() if page.exists() else ""
        write(page, f'{earlier}<a href="{name}">{name}</a>\n')
        page.with_name(name).write_bytes(content)
    return folder.as_uri()


def forget_the_settings(monkeypatch, folder):
    """Leave the user no settings but those that a test writes into `folder`."""
    for name in list(os.environ):
        if name.startswith(("UV_", "PIP_")) or name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(folder))
    monkeypatch.setenv("XDG_CONFIG_DIRS", str(folder / "system"))
    return folder
