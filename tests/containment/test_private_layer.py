"""A trial reads what plain Python would, and leaves the machine as it found it."""

import json
import os
import textwrap
import uuid
from pathlib import Path

import pytest
from support import AVAILABLE, OLD, linux_only, real, write, write_case

import tfrepro
from tfrepro.bugs import Failure
from tfrepro.containment import Means
from tfrepro.errors import UsageError
from tfrepro.experiments import establish
from tfrepro.experiments.reduction import Variants
from tfrepro.shrinking.draft import Edit
from tfrepro.source.rewriting import expression
from tfrepro.source.script import Source
from tfrepro.targets import Script
from tfrepro.trials import Options
from tfrepro.trials.lab import Lab
from tfrepro.trials.scripts import run_script

pytestmark = [linux_only, real]

START = "import tensorflow as tf, os, pathlib, shutil, subprocess\ntf.constant(1)\n"


@pytest.fixture
def job(tmp_path, monkeypatch):
    """A script's folder, with a large model, many checkpoints, neighbours and a home."""
    folder = tmp_path / "the job, é:1"
    for number in range(150):
        write(folder / f"checkpoints/{number}", "old")
    for name in ("common/a.txt", "disk/data/a.txt", "home/.config/a.txt"):
        write(tmp_path / name, "old")
    write(folder / "log.txt", "old")
    (folder / "data").symlink_to(tmp_path / "disk/data")
    with (folder / "model.h5").open("w") as model:
        model.truncate(600 * 10**6)
    monkeypatch.setenv("TFREPRO_CACHE", str(tfrepro.storage.cache_folder()))
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    return folder


def script_in(folder, body):
    return Source(write(folder / "script.py", START + textwrap.dedent(body)))


@pytest.mark.parametrize("fresh", [False, True])
@pytest.mark.parametrize(
    "body",
    [
        "open('model.h5', 'w').write('new')\nassert os.path.getsize('model' + '.h5') == 3",
        "tf.Session().run(tf.write_file('log.txt', 'new'))\nassert open('log.txt').read() == 'new'",
        "assert len(os.listdir('checkpoints')) == 150\nshutil.rmtree('checkpoints')\n"
        "os.mkdir('checkpoints')\nassert not os.listdir('checkpoints')",
        "os.rename('checkpoints', 'earlier')\nassert len(os.listdir('earlier')) == 150",
        "subprocess.check_call('echo new > checkpoints/149 && rm log.txt', shell=True)",
        "os.chmod('checkpoints/149', 0o600)\nos.utime('checkpoints/148', (1, 1))",
        "pathlib.Path(__file__).resolve().with_name('new').write_text('new')",
        "import tempfile\nos.replace(tempfile.mkstemp()[1], 'log.txt')\n"
        "assert not open('log.txt').read()",
        "import multiprocessing as m\nassert m.Pool(1).apply(int) == m.Manager().list([0])[0]",
        *(
            f"path = os.path.expanduser({path!r})\nprint('er', file=open(path, 'a'))\n"
            "assert open(path).read() == 'older\\n'\nos.remove(path)"
            for path in ("../common/a.txt", "data/a.txt", "~/.config/a.txt")
        ),
    ],
)
def test_a_write_succeeds_and_goes_with_its_trial(means, old, job, snapshot, body, fresh):
    script = script_in(job, body)
    before = snapshot()
    for _ in range(2):  # the second must not meet what the first did
        outcome = run_script(old, script, fresh=fresh)
        assert (outcome.verdict, outcome.summary) == ("clean", "")
    assert snapshot() == before


@pytest.mark.parametrize(
    "body",
    [
        "open(PATH, 'w')",
        "try: os.remove(PATH)\nexcept OSError: pass",
        "shutil.rmtree(os.path.dirname(PATH), ignore_errors=True)",
        "os.chmod(PATH, 0)",
        "os.fchmod(os.open(PATH, os.O_RDONLY), 0)",
        "os.truncate(PATH, 0)",
        "os.system('rm ' + PATH)",
        "tf.Session().run(tf.write_file(PATH, 'new'))",
    ],
)
def test_an_absolute_path_gets_a_layer_or_is_named(means, old, job, snapshot, body):
    path = job.parent / "common/a.txt"
    script = script_in(job, f"PATH = {str(path)!r}\n{body}")
    before = snapshot()
    outcome = run_script(old, script)
    assert snapshot() == before
    if means == Means.NAMESPACES:
        assert outcome.verdict == "clean"
    else:
        assert (outcome.verdict, str(path) in outcome.reason) == ("untestable", True)


def test_the_environment_cannot_be_changed(means, any_process, old):
    path = old.environment.python.parent / uuid.uuid4().hex
    outcome = any_process(f"tf.constant(1)\nopen({str(path)!r}, 'w')")
    assert (outcome.verdict, str(path) in outcome.reason) == ("untestable", True)
    assert not path.exists()


def test_what_would_fail_anyway_fails_as_it_would(means, run, tmp_path):
    body = f"""
        import os, shutil
        tf.constant(1)
        os.makedirs({str(tmp_path)!r}, exist_ok=True)
        shutil.rmtree({str(tmp_path / "absent")!r}, ignore_errors=True)
        print("said", file=open("/dev/stdout", "w"), flush=True)
        open(os.devnull, "w")
        """
    outcome = run(body)
    assert (outcome.verdict, outcome.stdout) == ("clean", "said\n")


def test_a_denied_access_is_no_bug(means, run, tmp_path):
    write(tmp_path / "not a program", "")
    outcome = run("import subprocess\nsubprocess.call('./not a program')")
    assert (outcome.verdict, "Permission denied" in outcome.reason) == ("untestable", True)


def test_shared_memory_is_usable_and_goes(means, any_process):
    path = Path("/dev/shm", uuid.uuid4().hex)
    outcome = any_process(f"tf.constant(1)\nopen({str(path)!r}, 'w').write('new')")
    assert (outcome.verdict, path.exists()) == ("clean", False)


def test_a_trial_sees_what_the_user_has_changed_since_the_last(means, old, job):
    script = script_in(job, "print(open('log.txt').read(), os.path.exists('checkpoints/new'))")
    first = run_script(old, script).stdout
    write(job / "log.txt", "new")
    write(job / "checkpoints/new", "")
    assert (first, run_script(old, script).stdout) == ("old False\n", "new True\n")


def test_a_folder_called_keras_is_read_and_a_checkout_hides_no_release(means, old, job):
    write(job / "keras/settings.json", "{}")
    write(job / "tensorflow/__init__.py", "raise SystemExit('the checkout')")
    script = script_in(job, "print(os.listdir('keras'))")
    assert run_script(old, script, fresh=True).stdout == "['settings.json']\n"
    assert (job / "tensorflow/__init__.py").exists()


def test_what_tensorflow_reads_by_a_computed_name_is_an_input(means, old, job):
    write(job / "which", "checkpoints/149")
    script = script_in(job, "tf.Session().run(tf.read_file(open('which').read()))")
    assert run_script(old, script).inputs == ("checkpoints", "which")


def test_writable_lets_through_the_user_s_own_code_alone(means, job):
    script = script_in(job, "open('checkpoints/0', 'a').write('er')\nopen('log.txt', 'w')")
    with Lab(AVAILABLE[OLD], Options(writable=(job / "checkpoints",))) as lab:
        for source in (script, script.revised(script.content), Source(script.path, START.encode())):
            assert run_script(lab, source).verdict == "clean"
    assert [(job / name).read_text() for name in ("checkpoints/0", "log.txt")] == ["older", "old"]


def test_a_whole_folder_can_be_writable_but_a_notebook_is_never_replaced(means, job):
    cells = json.dumps({"cells": [{"cell_type": "code", "source": START}]})
    notebook = write(job / "a.ipynb", cells)
    with Lab(AVAILABLE[OLD], Options(writable=(job,))) as lab:
        assert run_script(lab, script_in(job, "open('new', 'w')")).verdict == "clean"
        with pytest.raises(UsageError, match="name the folders inside"):
            run_script(lab, Source(notebook))
    assert ((job / "new").exists(), notebook.read_text()) == (True, cells)


@pytest.mark.parametrize("sandbox", [False, True])
def test_keep_saves_what_each_trial_wrote_and_nothing_else(means, job, tmp_path, sandbox):
    body = """
        open('checkpoints/new', 'w').write('new')
        open('log.txt', 'a').write('er')
        open(os.environ['TMPDIR'] + '/note', 'w').write('new')
        os.remove('checkpoints/0')
        os.symlink('/etc/passwd', 'link')
        """
    kept, data = tmp_path / "kept", write(tmp_path / "given.txt", "")
    with Lab(AVAILABLE[OLD], Options(keep=kept, data=(data,), sandbox=sandbox)) as lab:
        for _ in range(2):
            assert run_script(lab, script_in(job, body)).verdict == "clean"
    assert sorted(os.listdir(kept)) == [f"script-{OLD}", f"script-{OLD}-2"]
    folder = kept / f"script-{OLD}"
    files = {str(f.relative_to(folder)): f.read_text() for f in folder.rglob("*") if f.is_file()}
    assert files == {"checkpoints/new": "new", "log.txt": "older", "_elsewhere/tmp/note": "new"}


@pytest.mark.parametrize(
    ("variant", "is_accepted"),
    [
        ("None", True),
        ("os.remove('checkpoints/1')", True),
        ("open('new', 'w')", True),
        ("shutil.rmtree('checkpoints')", False),
        ("shutil.rmtree('checkpoints'), os.mkdir('checkpoints')", False),
        ("open('model.h5', 'w')", False),
        ("os.remove('../common/a.txt')", False),
        ("os.remove('data/a.txt')", False),
    ],
)
def test_a_shrunk_script_may_destroy_nothing_more(means, old, job, variant, is_accepted):
    original = "os.remove('checkpoints/1'), os.remove('checkpoints/2')"
    script = script_in(job, f"{original}\ntf.reshape([1], [2])")
    target = Script(script)
    variants = Variants(establish(Failure(), target, old), target)
    draft = variants.start.edited(Edit({variants.start.tree.body[2].value: expression(variant)}))
    assert bool(variants.confirmed(draft)) is is_accepted
    assert variants.holds(draft) is is_accepted


def test_the_trials_of_one_test_share_their_files_and_no_other_does(tmp_path):
    code = "import os\ndef leave(): open('note', 'w')\ndef look(): return os.path.exists('note')"
    tests = """
        def test_a(repro):
            repro.leave()
            assert repro.look()
        def test_b(repro):
            assert not repro.look()
        """
    case = write_case(tmp_path / "mine1", code, tests)
    assert [result.verdict for result in tfrepro.run([case], OLD)] == ["clean", "clean"]
    assert not (case / "note").exists()


def test_a_module_that_a_trial_had_to_compile_is_compiled_for_the_next(means, run, old):
    module = {Means.NAMESPACES: "dual", Means.LANDLOCK: "matlib"}[means]
    for compiled in old.environment.sites[0].glob(f"numpy/__pycache__/{module}.*"):
        compiled.unlink()
    body = f"import os, numpy.{module} as module\nprint(os.path.exists(module.__cached__))"
    assert [run(body).stdout for _ in range(2)] == ["False\n", "True\n"]
