"""A verdict rests on what a script was seen to do, however it spells its guards and fallbacks."""

import json
import subprocess

import pytest
from support import AVAILABLE, OLD, command, need_a_sandbox, needs, real, results_of, write

from tfrepro import Options
from tfrepro.trials.lab import Lab

IMPORT = "import tensorflow as tf, glob, importlib.util, os, pathlib, shutil, subprocess, sys\n"
SET_UP = "x = tf.ones(6)\n"
BUG = "tf.reshape(tf.zeros(6), (2, 4))"
WORK = "print(tf.reshape(tf.zeros(6), (2, 3)))"
GPUS = "tf.config.list_physical_devices('GPU')"

# Each condition is false here, for want of what its word names.
CONDITIONS = {
    GPUS: "GPU",
    f"len({GPUS}) >= 1": "GPU",
    "tf.config.experimental.list_logical_devices('GPU')": "GPU",
    "any(d.device_type == 'GPU' for d in tf.config.get_visible_devices())": "GPU",
    "tf.test.is_gpu_available()": "GPU",
    "tf.test.gpu_device_name() == '/device:GPU:0'": "GPU",
    "tf.test.is_built_with_cuda()": "GPU",
    "importlib.util.find_spec('absent')": "module",
    "hasattr(tf.nn, 'absent')": "release",
    "os.path.isfile('absent.csv')": "file",
    "pathlib.Path('absent').exists()": "file",
    "list(pathlib.Path().glob('*.absent'))": "file",
    "glob.glob('*.absent')": "file",
    "tf.io.gfile.exists('absent')": "file",
    "os.getenv('ABSENT') == '1'": "variable",
    "'ABSENT' in os.environ": "variable",
    "shutil.which('no-such-program')": "program",
    "os.system('no-such-program') == 0": "program",
    "len(sys.argv) > 1": "argument",
    "'--go' in sys.argv": "argument",
    "sys.stdin.readline()": "stdin",
}
SKIPS = [
    "if {condition}:\n    {work}",
    "if not ({condition}):\n    print('skipping')\n    sys.exit(0)\n{work}",
    "def main():\n    if not ({condition}):\n        return\n    {work}\nsys.exit(main())",
    "def can(): return {condition}\ndef work(): {work}\nif can():\n    work()\nelse:\n    print()",
]


@pytest.fixture
def bare(run):
    """Runs a script that has not called TensorFlow yet."""
    return lambda body, **options: run(body, prefix=IMPORT, **options)


@pytest.fixture(scope="module")
def last_of_1x():
    with Lab(AVAILABLE["1.15.5"]) as lab:
        yield lab


@pytest.mark.parametrize(("condition", "word"), CONDITIONS.items())
def test_a_skip_is_untestable_and_a_fallback_is_clean(bare, newest, condition, word):
    for set_up in ("", SET_UP):
        for skip in SKIPS:
            outcome = bare(set_up + skip.format(condition=condition, work=BUG), lab=newest)
            assert (outcome.verdict, word in outcome.reason) == ("untestable", True), (set_up, skip)
    fallback = f"size = 1 if {condition} else 2\n{WORK}"
    afterthought = f"{WORK}\nif {condition}:\n    print('there')\nprint('done')"
    for body in (fallback, afterthought):
        outcome = bare(body, lab=newest)
        assert outcome.verdict == "clean", outcome.reason
    near = f"y = tf.ones(1).numpy()\nif {condition}:\n    print(y)\nassert y == 2"
    assert bare(near, lab=newest).verdict == "reproduced"


@pytest.mark.parametrize(
    "body",
    [
        f"gpus = {GPUS}\n{SET_UP}if gpus:\n    {BUG}",
        f"gpus = {GPUS}\n{SET_UP}for gpu in gpus:\n    {BUG}",
        f"{SET_UP}if {GPUS}:\n    print(x * 2)",
        f"has_one = bool({GPUS})\n{SET_UP}if not has_one:\n    exit()\n{BUG}",
        f"has_one = tf.test.is_gpu_available()\n{SET_UP}if has_one:\n    {BUG}\nprint('done')",
        f"lacks = not {GPUS}\ndef main():\n    {SET_UP}    if lacks:\n        return\n    {BUG}\n"
        "if __name__ == '__main__':\n    main()",
        f"try:\n    import absent\nexcept ImportError:\n    absent = None\n{SET_UP}"
        f"if absent is not None:\n    {BUG}",
        f"has_one = bool({GPUS})\n{SET_UP}assert has_one\n{BUG}",
        f"{SET_UP}try:\n    import absent\n    {BUG}\nexcept ImportError:\n    pass",
        f"{SET_UP}try:\n    import absent\nexcept ImportError:\n    pass\nelse:\n    {BUG}",
        f"{SET_UP}try:\n    open('absent')\n    {BUG}\nexcept OSError:\n    print('no data')",
        f"{SET_UP}try:\n    tf.absent\nexcept AttributeError:\n    sys.exit(0)\n{BUG}",
        f"{SET_UP}try:\n    subprocess.run(['absent'])\n    {BUG}\nexcept OSError:\n    pass",
        f"{SET_UP}if not tf.__version__.startswith('9'):\n    sys.exit(0)\n{BUG}",
        f"{SET_UP}if not {GPUS}:\n    os._exit(0)\n{BUG}",
        f"{SET_UP}if not {GPUS}:\n    sys.exit()\nraise RuntimeError('the bug')",
        f"try:\n    import absent\nexcept ImportError:\n    absent = None\n{SET_UP}"
        f"if absent is None:\n    sys.exit('install it')\n{BUG}",
        f"files = glob.glob('*.absent')\n{SET_UP}tf.io.read_file(files[0])",
        f"if tf.__version__ < '1':\n    {BUG}",
        f"if sys.platform == 'win32':\n    {BUG}",
        f"def reproduce(): {BUG}",
        f"{SET_UP}if {GPUS}: {BUG}",
        f"def reproduce():\n    {BUG}",
        f"tf.random.set_seed(1)\ntf.get_logger().setLevel('ERROR')\ndef main():\n    {BUG}",
        "@tf.function(input_signature=[tf.TensorSpec([])])\ndef f(x):\n    return x * 2",
        "class M(tf.keras.Model):\n    def call(self, x):\n        return x",
        f"def main(_):\n    if {GPUS}:\n        {BUG}\ntf.compat.v1.app.run()",
        "with tf.device('/GPU:0'):\n    tf.ones(4) * 2",
        "import tensorflow.compat.v1 as v1\nwith v1.device('gpu'):\n    tf.ones(4) * 2",
        "with tf.distribute.OneDeviceStrategy('/gpu:0').scope():\n    tf.ones(4) * 2",
        "assert tf.__version__ == '0.1'",
        f"print({GPUS})\ntf.random.set_seed(1)\nif tf.version.VERSION != '0.1':\n    exit('old')",
        "{'lr': 1}['learning_rate']",
        "os.abort()",
        f"{SET_UP}for _ in os.walk('absent'):\n    {BUG}",
        f"{SET_UP}op = getattr(tf, 'absent', None)\nif op:\n    op(x)",
        "try:\n    tf.absent(1)\nexcept AttributeError:\n    print('too old')",
        "with tf.Graph().as_default() as graph, graph.device('/gpu:0'):\n    tf.ones(1)",
        f"class T(tf.test.TestCase):\n    def test_a(self):\n        if {GPUS}:\n"
        f"            {BUG}\ntf.test.main()",
    ],
)
def test_other_ways_to_do_no_work(bare, newest, body):
    outcome = bare(body, lab=newest)
    assert outcome.verdict == "untestable", outcome.symptom


@pytest.mark.parametrize(
    "body",
    [
        "",
        "print(tf.__version__)",
        f"os.environ.setdefault('ABSENT', '2')\nprint({GPUS})",
        "assert hasattr(tf, 'function')",
        "if not hasattr(tf, 'function'):\n    raise SystemExit(1)",
        "assert tf.nest.flatten([[1]]) == [1]",
        f"for gpu in {GPUS}:\n    tf.config.experimental.set_memory_growth(gpu, True)\n{WORK}",
        f"with tf.device('/GPU:0' if {GPUS} else '/CPU:0'):\n    {WORK}",
        f"if {GPUS}:\n    {BUG}\nelse:\n    {WORK}",
        f"has_one = bool({GPUS})\n{SET_UP}if not has_one:\n    {WORK}",
        f"has_one = bool({GPUS})\n{SET_UP}if has_one:\n    {BUG}\n{WORK}",
        f"has_one = bool({GPUS})\n{SET_UP}if has_one:\n    {BUG}\nelse:\n    {WORK}",
        f"plots = False\nprint({GPUS})\n{WORK}\nif plots:\n    {BUG}",
        f"{WORK}\ntry:\n    import absent\n    absent.plot()\nexcept ImportError:\n    pass",
        f"{WORK}\nif not os.path.exists('out'):\n    os.makedirs('out')",
        f"{WORK}\nif os.path.exists('left'):\n    raise AssertionError('a file was left')",
        f"{SET_UP}if os.getenv('ABSENT'):\n    print(x.numpy())\nif x[0] != 1:\n    exit(1)",
        f"print({GPUS})\n{SET_UP}if x[0] == 1:\n    sys.exit(0)\ntf.print(x)\nsys.exit(1)",
        f"os.system('no-such-program')\n{WORK}",
        f"data = [abs(n) for n in range(10**5)]\n{WORK}",
        f"import cProfile\ncProfile.run({WORK!r})",
        f"def f(): f()\ntry:\n    f()\nexcept RecursionError:\n    pass\n{WORK}",
        "import pickle\npickle.dumps([open, os.listdir, os.path.exists, tf.device, sys.argv])",
        f"sys.settrace(lambda *_: None)\n{WORK}",
    ],
)
def test_what_is_clean(bare, newest, body):
    outcome = bare(body, lab=newest)
    assert outcome.verdict == "clean", outcome.reason


@pytest.mark.parametrize(
    "body",
    [
        "assert hasattr(tf, 'absent')",
        "if 'absent' not in dir(tf.nn):\n    sys.exit('it is gone')",
        "assert tf.nest.flatten([[1]]) == [2]",
        "tf.__internal__.decorator.make_decorator(print, lambda: 1)\n{}['a']",
        "tf.config.threading.set_intra_op_parallelism_threads('a')",
        f"{SET_UP}os.abort()",
        f"import time\nlimit = float(os.getenv('ABSENT', 0))\nstart = time.time()\n{SET_UP}"
        "assert time.time() - start < limit",
        f"wrong = False\n{SET_UP}if x[0] != 2:\n    wrong = True\nprint({GPUS})\nsys.exit(wrong)",
        f"errors = []\ntry:\n    {BUG}\nexcept Exception:\n    errors.append(1)\n"
        "if errors and not os.getenv('ABSENT'):\n    sys.exit(1)",
    ],
)
def test_what_still_counts(bare, newest, body):
    outcome = bare(body, lab=newest)
    assert outcome.verdict == "reproduced", outcome.reason


def test_with_expect_the_user_decides(bare):
    assert bare("{}['a']", expect="KeyError").verdict == "reproduced"


@pytest.mark.parametrize("text", ["", "print(1)", "def main():\n    import tensorflow"])
def test_a_script_without_tensorflow_is_untestable(run, text):
    assert run(text, prefix="").verdict == "untestable"


def test_a_failing_import_of_tensorflow_counts(run):
    body = "import google.protobuf.descriptor as d\nd.FileDescriptor = None\nimport tensorflow"
    assert run(body, prefix="").verdict == "reproduced"


STARTS = [
    "import threading\nthreading.Thread(target=child.main).start()",
    "import concurrent.futures as c\nc.ThreadPoolExecutor(1).submit(child.main)",
    "import multiprocessing as m\nm.Process(target=child.main).start()",
    "import multiprocessing as m\nif __name__ == '__main__':\n"
    "    m.get_context('spawn').Process(target=child.main).start()",
    "subprocess.call([sys.executable, 'child.py'], env={'LANG': 'C.UTF-8'})",
    "os.system(sys.executable + ' child.py')",
]


@pytest.mark.parametrize("start", STARTS)
def test_threads_and_children_are_watched(bare, tmp_path, start):
    skip = f"if os.path.exists('absent'):\n        {BUG}"
    for work, verdict in ((WORK, "clean"), (BUG, "reproduced"), (skip, "untestable")):
        child = f"{IMPORT}def main():\n    {work}\nif __name__ == '__main__':\n    main()"
        write(tmp_path / "child.py", child)
        outcome = bare(f"import child\n{start}")
        assert outcome.verdict == verdict, (work, outcome.reason)


def test_a_child_is_watched_in_the_sandbox(bare):
    need_a_sandbox()
    body = f"subprocess.call([sys.executable, '-c', {IMPORT + WORK!r}])\ndef unused(): {BUG}"
    with Lab(AVAILABLE[OLD], Options(sandbox=True)) as lab:
        for fresh in (False, True):
            assert bare(body, lab=lab, fresh=fresh).verdict == "clean"


def test_a_child_s_failure_is_the_symptom(bare):
    child = f"[sys.executable, '-c', {IMPORT + BUG!r}]"
    assert bare(f"subprocess.call({child})").symptom.name == "ValueError"
    checked = bare(f"subprocess.check_call({child})", expect="CalledProcessError")
    assert (checked.verdict, checked.symptom.name) == ("reproduced", "ValueError")
    assert checked.symptom.line == 2


def test_a_child_that_is_meant_to_fail_may(bare):
    body = f"assert subprocess.run([sys.executable, '-c', {IMPORT + BUG!r}]).returncode"
    assert bare(body).verdict == "clean"


@needs("1.15.5")
@real
@pytest.mark.parametrize("fresh", [False, True])
def test_on_the_last_of_1x(bare, last_of_1x, fresh):
    thread = f"import threading\nthreading.Thread(target=lambda: {BUG}).start()"
    graph = f"{SET_UP}if not tf.executing_eagerly():\n    sys.exit(0)\n{BUG}"
    listed = "from tensorflow.python.client import device_lib\n"
    listed += f"{SET_UP}if len(device_lib.list_local_devices()) > 2:\n    {BUG}"
    soft = "with tf.device('/gpu:0'):\n    x = tf.ones(2) * 2\n"
    soft += "tf.Session(config=tf.ConfigProto(allow_soft_placement=True)).run(x)"
    bodies = {thread: "reproduced", graph: "untestable", listed: "untestable", soft: "untestable"}
    for body, verdict in list(bodies.items())[: 2 if fresh else None]:
        assert bare(body, lab=last_of_1x, fresh=fresh).verdict == verdict, body


@pytest.mark.parametrize("lab", ["newest", pytest.param("last_of_1x", marks=needs("1.15.5"))])
@real
def test_autograph_does_not_notice_the_hooks(bare, request, lab):
    body = """
        @tf.function
        def f(x):
            if os.path.exists("absent") or "ABSENT" in os.environ or not hasattr(tf, "abs"):
                return x
            with open(__file__), tf.device("CPU:0"):
                return x * len(sys.argv) * len(glob.glob("*.py"))
        f(tf.constant(2))
        """
    outcome = bare(body, lab=request.getfixturevalue(lab))
    assert outcome.verdict == "clean", outcome.stderr
    assert "could not" not in outcome.stderr
    assert "deprecated" not in outcome.stderr


@pytest.mark.parametrize(
    "failure", ["open('absent')", "import absent", "sys.argv[1]", "os.environ['ABSENT']"]
)
def test_tracebacks_are_those_of_plain_python(bare, old, tmp_path, failure):
    outcome = bare(failure)
    python = [old.environment.python, tmp_path / "script.py"]
    plain = subprocess.run(python, capture_output=True, text=True).stderr
    assert outcome.stderr.partition("Traceback")[2] == plain.partition("Traceback")[2]


def test_the_tracer_goes_and_keeps_nothing_alive(bare):
    body = """
        import weakref
        class Big: pass
        def main():
            big = Big()
            alive = weakref.ref(big)
            for _ in range(3):
                os.getenv("ABSENT")
                tf.ones(1)
            del big
            print(alive(), sys.gettrace())
            os.getenv("ANOTHER")
            [abs(n) for n in range(10**5)]
            print(sys.gettrace())
        main()
        """
    assert bare(body).stdout == "None None\nNone\n"


def test_a_variable_that_was_kept_from_the_trial_gives_no_pass(bare, monkeypatch):
    body = "size = 8 if os.environ.get('MY_TOKEN') else 6\nprint(tf.reshape(tf.zeros(size), [6]))"
    assert bare(body).verdict == "clean"
    monkeypatch.setenv("MY_TOKEN", "hunter2")
    outcome = bare(body)
    assert (outcome.verdict, "--env MY_TOKEN" in outcome.reason) == ("untestable", True)
    assert "hunter2" not in repr(outcome)


@real
@pytest.mark.parametrize(("piped", "verdict"), [("8\n", "untestable"), ("", "clean")])
def test_nor_does_input_that_was_piped_to_tfrepro(tmp_path, piped, verdict):
    body = "size = int(sys.stdin.read() or 6)\ntf.reshape(tf.zeros(size), [6])"
    words = command("run", write(tmp_path / "a.py", IMPORT + body), "--tf", OLD, "--json")
    finished = subprocess.run(words, input=piped, capture_output=True, text=True)
    assert results_of(finished)[0]["verdict"] == verdict


STEPS = "import time\nfor step in range({}):\n    print(step, file={})\n    time.sleep(0.05)\n"


@pytest.mark.parametrize(
    ("body", "verdict"),
    [
        (STEPS.format(1000, "sys.stdout"), "inconclusive"),
        (STEPS.format(1000, "sys.stderr"), "inconclusive"),
        (STEPS.format(5, "sys.stdout") + "time.sleep(60)", "reproduced"),
        (STEPS.format(1000, "sys.stderr").replace("(step,", "('W0101 waiting',"), "reproduced"),
    ],
)
def test_a_long_run_is_no_hang(bare, body, verdict):
    outcome = bare(SET_UP + body, timeout=1.5)
    assert outcome.verdict == verdict
    assert ("more time" in outcome.reason) == (verdict == "inconclusive")


def test_a_hang_without_tensorflow_is_not_its_bug(bare):
    assert bare("import time\ntime.sleep(60)", timeout=0.3).verdict == "untestable"


WRITES = f"%%writefile bug.py\nimport tensorflow as tf\n{BUG}"


@pytest.mark.parametrize(
    ("cells", "verdict"),
    [
        ([WRITES, "!python bug.py"], "reproduced"),
        ([WRITES, "import sys\n!{sys.executable} -u bug.py --size 2"], "reproduced"),
        ([WRITES, "%run bug.py"], "reproduced"),
        (["%%writefile a.py\nimport sys\nsys.exit(0)", "%run a.py", BUG], "reproduced"),
        (["%%writefile a.py\nsize = 8", "%run -i a.py", "tf.reshape([1], [size])"], "reproduced"),
        ([f"%%python\nimport tensorflow as tf\n{BUG}"], "reproduced"),
        ([f"%%python\nimport tensorflow as tf\n{WORK}"], "clean"),
        ([f"%%python\n{IMPORT}if glob.glob('absent'): {BUG}"], "untestable"),
        ([f"%memit -r 2 {BUG}"], "reproduced"),
        ([f"%%memit\n{BUG}"], "reproduced"),
        ([f"t = %timeit -n1 -r 1 -o {BUG}"], "reproduced"),
        ([f"%lprun -f print {BUG}"], "reproduced"),
        (["%%timeit size = 8\ns = '''a\nb'''\ntf.reshape([1, 2, 3], [len(s)])"], "clean"),
        (["%timeit tf.get_variable('a', [])"], "reproduced"),
        (["x = %time tf.ones(2)", "assert x.shape == [2]"], "clean"),
        ([f"  {BUG}"], "reproduced"),
        (['s = """a\u2028b\x0c"""\nassert s == "a\\u2028b\\f"', WORK], "clean"),
        (["!nvidia-smi | grep 'a;b'\n%load_ext x\n%%html", "%%html\n<b>", WORK], "clean"),
        (["%%bash\nmkdir a \\\n  b\nls", "!ls \\\n  -l", WORK], "clean"),
        ([WORK, WRITES, "!python bug.py | tail"], "untestable"),
        ([WORK, WRITES, "!cd . && python bug.py"], "untestable"),
        ([WORK, WRITES, "out = !python bug.py"], "untestable"),
        ([WORK, WRITES, "%%bash\nls\npython bug.py"], "untestable"),
        ([WORK, WRITES, "get_ipython().system('python bug.py')"], "untestable"),
        ([WORK, "!python setup.py install"], "untestable"),
        ([WORK, "!saved_model_cli show"], "untestable"),
        ([WORK, f"%unknown {BUG}"], "untestable"),
    ],
)
def test_a_notebook_gives_what_jupyter_gives_or_no_verdict(run, cells, verdict):
    sources = ["import tensorflow as tf", *cells]
    notebook = {"cells": [{"cell_type": "code", "source": source} for source in sources]}
    outcome = run(json.dumps(notebook), prefix="")
    assert outcome.verdict == verdict, outcome.summary
