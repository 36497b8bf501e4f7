import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/110789",
        area="xla",
        upstream="open",
        ops=["XLA+slice()+Where+Slice"],
        apis=["tf.where", "tf.slice"],
        trigger="a slice of constant size is taken from a tensor whose length depends on the data",
        when={"mode": "xla", "op": "Where>Slice"},
        logs=["free(): invalid next size"],
    ),
    pytest.mark.needs(tf=">=2.8"),
]


@pytest.mark.affects(
    ">=2.8,<2.22",
    symptom="SIGSEGV|SIGABRT|the slice has the shape|Expected a non-negative size",
    flaky=True,
)
@pytest.mark.parametrize("rows", [0, 2])
def test_slice_has_the_size_asked_for(repro, rows):
    repro.check_slice(rows)


@pytest.mark.control
def test_slice_with_brackets(repro):
    repro.check_slice(2, brackets=True)
