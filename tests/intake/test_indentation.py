import ast
import re

from hypothesis import given
from hypothesis import strategies as st

from tfrepro.intake import indentation, syntax

HEADERS = ["for i in range(2):", "if x:", "with open(x):", "while x:"]
blocks = st.recursive(
    st.sampled_from([["x = 1"], ["print(x)"], ["f(", "x)"]]),
    lambda inner: st.tuples(st.sampled_from(HEADERS), st.lists(inner, min_size=1, max_size=2)).map(
        lambda block: [block[0], *(f"    {line}" for body in block[1] for line in body)]
    ),
    max_leaves=3,
)


def flattened(code):
    return re.sub(r"(?m)^ +", "", code)


@given(st.lists(blocks, min_size=1, max_size=2))
def test_each_reading_parses_and_differs_only_in_its_margins(parts):
    code = "x = 0\nif x:\n    x = 2\n" + "".join(f"{line}\n" for part in parts for line in part)
    readings = indentation.readings_of(flattened(code))
    assert len(set(readings)) == len(readings) > 0
    assert {(syntax.syntax_error(r), flattened(r)) for r in readings} == {(None, flattened(code))}
    trees = [ast.dump(ast.parse(each)) for each in readings]
    assert len(readings) == indentation.MOST_READINGS or ast.dump(ast.parse(code)) in trees


def test_the_likeliest_reading_is_the_one_that_people_write():
    code = (
        "class Twice(Layer):\n    def build(self, shape):\n        self.w = 2\n"
        "    def call(self, x):\n        y = x * self.w\n        return y\n"
        "x = Variable(1)\nwith tf.GradientTape() as tape:\n    y = Twice()(x)\n    z = y * y\n"
        "print(tape.gradient(z, x))\n"
    )
    assert indentation.readings_of(flattened(code))[0] == code


def test_code_that_is_broken_in_another_way_is_left_alone():
    assert indentation.readings_of("def f(:\nreturn 1\n") == []
