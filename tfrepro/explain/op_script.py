"""A script that runs one op on the inputs that a program gave it."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tfrepro.source.literals import literal
from tfrepro.source.rewriting import formatted
from tfrepro.source.script import Source

SCRIPT, INPUTS = "op.py", "op_inputs.npz"
_MOST_WRITTEN_OUT = 64  # values of one tensor

_EAGER = """
def prepare():
    inputs = {inputs}
    return lambda: tf.raw_ops.{op}(**inputs, {keywords})
"""
_XLA = """
def prepare():
    inputs = {inputs}
    compiled = tf.function(lambda inputs: tf.raw_ops.{op}(**inputs, {keywords}), {flag}=True)
    return lambda: compiled(inputs)
"""
_SESSION = """
def prepare():
    v1, feeds = getattr(tf.compat, "v1", tf), {{}}

    def fed(value, dtype):
        # A constant could be folded away.
        placeholder = v1.placeholder(dtype, value.shape)
        feeds[placeholder] = value
        return placeholder

    with tf.Graph().as_default():
        inputs = {inputs}
        result = {function}(**inputs, {keywords})
        session = v1.Session()
    return lambda: session.run(result, feeds)
"""
_WITHOUT_RAW_OPS = """
def raw_op(**arguments):
    from tensorflow.python.framework import op_def_library, op_def_registry

    op, library = op_def_registry.get_registered_ops()["{op}"], op_def_library.OpDefLibrary()
    library.add_op(op)
    inferred = {{name for arg in op.input_arg for name in (arg.type_attr, arg.number_attr)}}
    optional = {{attr.name for attr in op.attr if attr.HasField("default_value")}}
    defaults = dict.fromkeys(optional - inferred)
    return library.apply_op(op.name, **{{**defaults, **arguments}})
"""
_MAIN = """
def result():
    return prepare()()


if __name__ == "__main__":
    print(tf.__version__, result())
"""


@dataclass(frozen=True)
class OpScript:
    """A script that runs one op alone, with the file of its inputs if they are large."""

    files: dict[str, bytes]
    is_compiled: bool  # by XLA

    def write(self, folder: Path) -> Source:
        for name, content in self.files.items():
            (folder / name).write_bytes(content)
        return Source(folder / SCRIPT)


def script_of(call: dict[str, Any], oldest: tuple[int, ...], about: str) -> OpScript:
    """`call` is a step's, from worker/steps.py. The script must run from release `oldest` on."""
    op, mode, stored = call["op"], call["mode"], dict[str, Any]()

    def tensor(given: Any) -> str:
        if isinstance(given, list):
            return f"[{', '.join(map(tensor, given))}]"
        array = np.asarray(given["value"])
        if array.size > _MOST_WRITTEN_OUT and not array.dtype.hasobject:
            stored[name := f"input_{len(stored)}"] = array
            value = f"stored[{name!r}]"
        else:
            value = literal(array)
        return f"{'fed' if mode == 'session' else 'tf.constant'}({value}, {given['dtype']!r})"

    inputs = ", ".join(f"{name!r}: {tensor(given)}" for name, given in call["tensors"].items())
    keywords = ", ".join(f"{name}={literal(value)}" for name, value in call["keywords"].items())
    is_old = oldest < (1, 14)
    body = {"eager": _EAGER, "xla": _XLA, "session": _SESSION}[mode]
    if is_old and mode == "eager":
        body = _SESSION + "\n"
        inputs = inputs.replace("tf.constant(", "fed(")
    if is_old:
        body = _WITHOUT_RAW_OPS + body
    body = body.format(
        op=op,
        inputs=f"{{{inputs}}}",
        keywords=keywords,
        function="raw_op" if is_old else f"tf.raw_ops.{op}",
        flag="jit_compile" if oldest >= (2, 5) else "experimental_compile",
    )
    start = "import numpy as np\nimport tensorflow as tf\n"
    if stored:
        loading = f'stored = np.load(os.path.join(os.path.dirname(__file__), "{INPUTS}"))'
        start = f"import os\n\n{start}\n{loading}\n"
    text = f'"""{about}"""\n\n{start}{body}{_MAIN}'
    files = {SCRIPT: formatted(text.encode())}
    if stored:
        np.savez_compressed(archive := io.BytesIO(), **stored)
        files[INPUTS] = archive.getvalue()
    return OpScript(files, mode == "xla")
