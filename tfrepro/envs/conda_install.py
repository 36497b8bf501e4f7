"""A program: conda_install.py PREFIX DOWNLOADS SPEC... prints what it installed, as JSON."""

import asyncio
import json
import os
import sys
from pathlib import Path

import rattler


async def install(prefix: Path, downloads: Path, specs: list[str]) -> dict[str, str]:
    client = None
    if "TFREPRO_CONDA_UNVERIFIED" in os.environ:  # the channel is on a trusted-host of pip's
        client = rattler.Client.from_config(rattler.Config.from_toml("tls-no-verify = true"))
    records = await rattler.solve(
        [os.environ["TFREPRO_CONDA_CHANNEL"]],
        specs,
        gateway=rattler.Gateway(cache_dir=downloads / "index", client=client),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    packages = downloads / "packages"
    await rattler.install(records, prefix, cache_dir=packages, show_progress=False, client=client)
    return {record.name.normalized: str(record.version) for record in records}


if __name__ == "__main__":
    packages = asyncio.run(install(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:]))
    print(json.dumps(packages), flush=True)
    os._exit(0)  # rattler's threads can crash an interpreter that is shutting down
