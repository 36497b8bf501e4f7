"""A program: the `tfrepro` command of an unpacked pack. It first sees that no file is lost."""

import os
import sys


def find_damage(root: str) -> str | None:
    """Check this Python and tfrepro. A release's environment is checked when it is opened."""
    try:
        import runpy
        from pathlib import Path

        first_change = runpy.run_path(f"{root}/boot/inventory.py")["first_change"]
        os.stat(f"{root}/pack.json")
        changes = (first_change(Path(folder)) for folder in (sys.base_prefix, sys.prefix))
        return next(filter(None, changes), None)
    except Exception as error:  # any file may be gone, also one of the standard library
        return str(error)


if __name__ == "__main__":
    root = os.path.dirname(os.path.dirname(os.path.dirname(os.path.dirname(__file__))))
    if damage := find_damage(root):
        sys.stderr.write(
            f"tfrepro: The unpacked files in {root} are damaged ({damage}): "
            "delete that folder, and run again.\n"
        )
        sys.exit(128)

    from tfrepro.cli import main

    main()
