"""A program: conda_install.py PREFIX DOWNLOADS SPEC... prints what it installed, as JSON."""

import asyncio
import json
import os
import sys
from pathlib import Path

import rattler


async def install(prefix: Path, downloads: Path, specs: list[str]) -> dict[str, str]:
    records = await rattler.solve(
        [os.environ.get("TFREPRO_CONDA_CHANNEL") or "conda-forge"],
        specs,
        gateway=rattler.Gateway(cache_dir=downloads / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=downloads / "packages", show_progress=False)
    return {record.name.normalized: str(record.version) for record in records}


if __name__ == "__main__":
    packages = asyncio.run(install(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:]))
    print(json.dumps(packages), flush=True)
    os._exit(0)  # rattler's threads can crash an interpreter that is shutting down
