"""The reducer and its passes, on plain Python that runs in this process."""

import ast
import textwrap
import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tfrepro.algorithms.reduction import Reducer
from tfrepro.shrinking import expressions, structure, tiers_of_passes
from tfrepro.shrinking.draft import Draft
from tfrepro.source.literals import literal

TIERS = tiers_of_passes(output_of=lambda content: "")


def program_of(text):
    text = textwrap.dedent(text).lstrip()
    program = Draft(ast.parse(text), text.encode())
    lines = [number for number, line in enumerate(text.splitlines(), 1) if "# fails" in line]
    return program.failing_at(lines[0]) if lines else program


def outcome(program):
    seen = []
    try:
        exec(program.content, {"__name__": "__main__", "see": seen.append})
    except Exception as error:
        return type(error).__name__
    return seen


def offers(edits_of, text):
    program = program_of(text)
    edited = (program.edited(edit) for edit in edits_of(program))
    return [each.content.decode().strip() for each in edited if each]


@pytest.mark.parametrize(
    ("edits_of", "before", "after"),
    [
        (structure.drop_unused, "import a, b\ndef f(): pass\nb.c()", "import b\nb.c()"),
        (structure.drop_statements, "a = 1\nb = a\nc = 2\nprint(b)", "c = 2"),
        (structure.unwrap_blocks, "for i in range(9):\n f(i)", "i = 0\nf(i)"),
        (structure.unwrap_blocks, "with g() as s:\n s.f()", "s = g()\ns.f()"),
        (
            structure.inline_functions,
            "def f(a, b=2):\n return a + b\nx = f(1)",
            "a = 1\nb = 2\nx = a + b",
        ),
        (structure.inline_variables, "a = g(1)\nf(a)", "f(g(1))"),
        (
            expressions.drop_parameters,
            "def f(a, b):\n g(b)\nf(g(), b=1)",
            "def f(b):\n    g(b)\nf(b=1)",
        ),
        (expressions.drop_arguments, "f(1, name='x')", "f(1)"),
        (expressions.skip_operations, "f(g(x) + 1)", "f(g(x))"),
        (expressions.shrink_lists, "f([[1, 2], [3, 4], [5, 6]])", "f([[1], [3], [5]])"),
        (expressions.shrink_lists, "Model([Dense(), Drop(), Act()])", "Model([Dense(), Act()])"),
        (expressions.shrink_numbers, "f([8, 64], [64, 3])", "f([8, 1], [1, 3])"),
    ],
)
def test_a_pass_offers_its_edit(edits_of, before, after):
    assert after in offers(edits_of, before)


@pytest.mark.parametrize(
    "use", ["model = Scaler(3)\nsee(model(2))", "see(Scaler(by=3).__call__(2))"]
)
def test_a_class_with_one_instance_dissolves(use):
    text = textwrap.dedent("""
        class Scaler(object):
            def __init__(self, by):
                super().__init__()
                self.factor = by
            def __call__(self, x):
                return self.factor * x
    """)
    assert offers(structure.dissolve_classes, text + use) == [
        "def scaler(x):\n    return factor * x\nfactor = 3\nsee(scaler(2))"
    ]


def test_no_edit_leaves_a_name_undefined_or_drops_a_side_of_the_comparison():
    text = "def f(x):\n return x\nwanted = 3\nassert all(f([2]) == wanted), 'no'  # fails\n"
    offered = [each for tier in TIERS for edits_of in tier for each in offers(edits_of, text)]
    assert len(offered) > 5
    for each in offered:
        assert "==" in each
        assert not program_of(each).names.undefined


def test_the_relevant_statements_include_changes_settings_and_the_way_there():
    program = program_of("""
        import numpy as np
        import json
        np.random.seed(1)
        data, other = [1], [2]
        unrelated = json.dumps(3)
        data.append(2)
        print(data)
        def check(limit):
            noise = 5
            if len(data) > limit:
                raise ValueError  # fails
        check(1)
    """)
    assert {each.lineno for each in program.relevant} == {1, 3, 4, 6, 8, 10, 11, 12}


@st.composite
def scripts(draw):
    """Arithmetic through functions, blocks and shadowed names, with a list that is changed."""
    names = st.sampled_from("abc")
    values = st.builds("{} {} {}".format, names, st.sampled_from("+-*"), st.integers(1, 9) | names)
    simple = st.one_of(
        st.builds("{} = {}".format, names, values),
        st.builds("items.append({})".format, values),
        st.builds("{} += len(items)".format, names),
    )
    lines = ["a, b, c = 1, 2, 3", "items = []"]
    for number in range(draw(st.integers(1, 6))):
        first, second, name, value = draw(st.tuples(simple, simple, names, values))
        forms = [
            first,
            f"v{number} = {value}\n{first}\n{name} = v{number}",
            f"v{number} = {value}\n{name} = v{number}",
            f"if {value} > 4:\n    {first}\nelse:\n    {second}",
            f"for _ in range(2):\n    {first}",
            f"def f{number}(a, b, c=4):\n    {first}\n    return {value}\n{name} = f{number}(a, c)",
            f"def g{number}(a):\n    t = {value}\n    return t\n{name} = g{number}(a)",
        ]
        lines.append(draw(st.sampled_from(forms)))
    return "\n".join([*lines, f"see({draw(values)})  # fails"])


@settings(max_examples=60)
@given(scripts())
def test_what_is_called_lossless_or_irrelevant_changes_no_value(text):
    """That is all that guards a failing comparison when there is no good release."""
    start = program_of(text)
    reducer = Reducer(
        start,
        holds=lambda program: True,
        allows=lambda program, edit: edit.lossless or not program.touches_the_relevant(edit),
    )
    reducer.run(TIERS)
    for step in reducer.steps:
        assert outcome(step) == outcome(start), step.content.decode()


@settings(max_examples=15)
@given(scripts())
def test_every_step_holds_and_is_smaller_and_none_is_tried_twice(text):
    start, tried = program_of(text + "\nsee(1 // 0)"), []

    def holds(program):
        tried.append(program.content)
        return outcome(program) == "ZeroDivisionError"

    reducer = Reducer(Draft(start.tree, start.content), holds)
    assert reducer.run(TIERS)
    assert reducer.best.content == b"1 // 0\n"
    assert len(set(tried)) == len(tried) == reducer.tries
    sizes = [step.size for step in reducer.steps]
    assert sizes == sorted(set(sizes), reverse=True)


@settings(max_examples=10)
@given(scripts())
def test_the_steps_do_not_depend_on_the_number_of_jobs(text):
    def holds(program):
        return zlib.crc32(program.content) % 3 == 0

    searches = []
    for jobs in (1, 4):
        start = program_of(text)
        reducer = Reducer(Draft(start.tree, start.content), holds, jobs=jobs)
        reducer.run(TIERS)
        searches.append([step.content for step in reducer.steps])
    assert searches[0] == searches[1]


def test_the_time_budget_ends_the_search():
    reducer = Reducer(
        program_of("\n".join(f"f({n})" for n in range(50))),
        holds=lambda program: False,
        out_of_time=lambda: reducer.tries >= 3,
    )
    assert not reducer.run(TIERS)
    assert reducer.tries == 3


@pytest.mark.parametrize("sound", range(7))
def test_stepping_back_finds_the_last_sound_step(sound):
    reducer = Reducer(program_of("0"), holds=lambda program: True)
    reducer.steps = steps = [program_of(str(number)) for number in range(8)]
    wanted = steps[sound]
    reducer.step_back(lambda program: int(program.content) <= sound)
    assert reducer.best is wanted


@pytest.mark.parametrize(
    "text",
    [
        "[float('nan'), -0.0, (1,), {'a': b'\\x00'}, None, complex(1.0, float('-inf'))]",
        "np.array([[0.1, float('inf')]], dtype='float16')",
        "np.zeros([0, 3], 'int8')",
        "np.array([b'ab'])",
        "np.float32(0.1)",
    ],
)
def test_a_literal_gives_its_value_back(text):
    names = {"np": np}
    value = eval(text, names)
    assert repr(eval(literal(value), names)) == repr(value)
