"""No code prints or writes a file but through `tfrepro.output`."""

import ast
import re

import pytest
from support import ROOT

PACKAGE = ROOT / "tfrepro"

# These run inside an environment or a helper process, whose output is a trial's or a protocol.
NOT_ON_THE_HOST = (
    *("worker/", "checks/", "shrinking/value_probe.py", "extraction/value_probe.py"),
    *("fuzz/runner.py", "trials/device_probe.py", "envs/conda_install.py", "pack/boot/"),
)
# These write only to the cache, to scratch folders, or to a pipe of our own.
WRITE_FOR_OURSELVES = (
    *("envs/", "releases/", "trials/", "storage.py", "destinations.py", "source/records.py"),
    *("source/project.py", "corpus/caching.py", "targets/case_runner.py", "plugin/collection.py"),
    *("plugin/failing_call.py", "explain/op_script.py", "explain/recorder.py"),
    *("gpu/kernels.py", "gpu/ptxas.py", "extraction/smallest_project.py", "report/extracting.py"),
)
ALLOWED = {
    "plugin/reporter.py": {"open(pipe, 'wb', closefd=False)"},
    # A pack holds programs, which scrubbing would break. It writes only files that it has created.
    "pack/archive.py": {"(self._folder / names[-1]).open('ab')"},
    "pack/writing.py": {"unfinished.write_bytes(launcher)"},
}

PRINTS = re.compile(
    r"click\.(echo|secho|echo_via_pager)|sys\.(__)?std(out|err)(__)?|sys\.excepthook"
    r"|traceback\.print_\w+|warnings\.warn|logging\.\w+|rich\.print|pprint\.pprint"
)
WRITES = re.compile(
    r"(.*\.)?(write_text|write_bytes|write_atomically)|disk\.replace|json\.dump"
    r"|shutil\.(copy\w*|move)|os\.(replace|rename|write)"
)


def ways_out(code):
    """Give each place where the code prints, and each where it writes a file."""
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Attribute) and PRINTS.fullmatch(ast.unparse(node)):
            yield "prints", ast.unparse(node)
        elif isinstance(node, ast.ImportFrom):
            for name in (f"{node.module}.{alias.name}" for alias in node.names):
                if PRINTS.fullmatch(name) or name == "rich.console.Console":
                    yield "prints", name
        elif isinstance(node, ast.Call):
            name, keywords = ast.unparse(node.func), {word.arg for word in node.keywords}
            modes = [getattr(part, "value", None) for part in node.args[:2]]
            modes += [getattr(word.value, "value", None) for word in node.keywords]
            is_for_writing = any(re.fullmatch(r"[rbt]?[wax+][bt+]*", str(m)) for m in modes)
            if name == "print":
                yield "writes" if "file" in keywords else "prints", ast.unparse(node)
            elif WRITES.fullmatch(name) or (name.endswith("open") and is_for_writing):
                yield "writes", ast.unparse(node)


def test_nothing_bypasses_the_writer():
    found = []
    for path in sorted(PACKAGE.rglob("*.py")):
        name = str(path.relative_to(PACKAGE))
        if name.startswith(("output/", *NOT_ON_THE_HOST)):
            continue
        for how, code in ways_out(path.read_text()):
            is_for_ourselves = how == "writes" and name.startswith(WRITE_FOR_OURSELVES)
            if not (is_for_ourselves or code in ALLOWED.get(name, ())):
                found.append(f"{name} {how}: {code}")
    assert found == [], "use tfrepro.output.streams, progress.say, output.files or destinations"


@pytest.mark.parametrize(
    "code",
    [
        "print(text)",
        "print(text, file=sys.stderr)",
        "click.echo(text)",
        "from click import secho",
        "from rich.console import Console",
        "sys.stdout.write(text)",
        "(folder / name).write_text(text)",
        "write_atomically(path, text)",
        "open(path, 'w')",
        "path.open(mode='ab')",
        "shutil.copytree(one, other)",
    ],
)
def test_a_bypass_is_seen(code):
    assert list(ways_out(code))
