import io
import struct
import subprocess

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from support import ROOT, needs

from tfrepro.worker import wire

scalars = st.none() | st.booleans() | st.integers() | st.text() | st.binary()
values = st.recursive(
    scalars | st.floats() | st.complex_numbers(allow_nan=False),
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(scalars, inner),
    max_leaves=10,
)


def through(value):
    return wire.unpack(io.BytesIO(wire.pack(value)).read)


@given(values)
def test_values_arrive_whole(value):
    assert repr(through(value)) == repr(value)


@given(arrays.arrays(arrays.scalar_dtypes(), arrays.array_shapes(min_dims=0, min_side=0)))
def test_arrays_arrive_whole(array):
    arrived = through(array)
    assert (arrived.dtype, arrived.shape) == (array.dtype, array.shape)
    assert arrived.tobytes() == array.tobytes()


def test_string_tensors_and_numpy_scalars():
    assert through(np.array([[b"a\0", b""]], dtype=object)).tolist() == [[b"a\0", b""]]
    assert type(through(np.float16(2))) is np.float16


def test_other_objects_are_refused():
    with pytest.raises(TypeError, match="a range cannot pass"):
        wire.pack([range(3)])


def test_a_pickle_inside_an_array_is_never_loaded():
    file = io.BytesIO()
    np.save(file, np.array([{}], dtype=object), allow_pickle=True)
    parts = [b'{"array": 0}', file.getvalue()]
    frame = struct.pack("<IQQ", 2, *map(len, parts)) + b"".join(parts)
    with pytest.raises(ValueError, match="allow_pickle"):
        wire.unpack(io.BytesIO(frame).read)


@needs("1.0.1")
def test_all_that_runs_in_an_environment_is_python_3_6(old):
    files = [*ROOT.glob("tfrepro/worker/**/*.py"), *ROOT.glob("cases/*/repro.py")]
    files += [*ROOT.glob("tfrepro/checks/*.py"), ROOT / "tfrepro/trials/device_probe.py"]
    code = "import sys\nfor path in sys.argv[1:]: compile(open(path, 'rb').read(), path, 'exec')"
    compiled = subprocess.run([old.environment.python, "-c", code, *files], capture_output=True)
    assert old.environment.python_version.startswith("3.6")
    assert compiled.returncode == 0, compiled.stderr
