"""Add the GPU code of wheels to tfrepro/envs/gpu_code.json, from which `gpu` plans.

    python scripts/read_gpu_code.py 2.23.0

It downloads each wheel, and keeps none. A release that is not read is judged by its neighbour.
"""

import json
import sys
import tempfile
from pathlib import Path

from packaging.version import Version

from tfrepro.envs import gpu_code
from tfrepro.gpu.kernels import kernels_in
from tfrepro.releases import select
from tfrepro.releases.cuda import gpu_wheel
from tfrepro.releases.index import download
from tfrepro.releases.release import FULL_PLATFORM


def main(selector: str) -> None:
    wheels = gpu_code.shipped_summaries()
    for release in reversed(select(selector)):
        with tempfile.TemporaryDirectory() as folder:
            wheel = download(gpu_wheel(release, FULL_PLATFORM), Path(folder))
            summary = kernels_in(wheel).summary()
        wheels[str(release)] = summary
        lines = [f'"{name}": {json.dumps(wheels[name])}' for name in sorted(wheels, key=Version)]
        body = ",\n".join(lines)
        gpu_code.SHIPPED.write_text(f'{{"format": {gpu_code.FORMAT}, "wheels": {{\n{body}\n}}}}\n')
        print(release, summary, flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
