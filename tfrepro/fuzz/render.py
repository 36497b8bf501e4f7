"""Writes a program as Python. A campaign runs the very text that a finding's script holds."""

import json
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tfrepro.fuzz.dtypes import name_of
from tfrepro.fuzz.neighbours import neighbouring_values
from tfrepro.fuzz.ops.op import API_NAME, Array
from tfrepro.fuzz.pipelines import ELEMENTS
from tfrepro.fuzz.program import Block, Cond, Gradient, Input, Loop, OpCall, Program, Statement
from tfrepro.fuzz.reference import evaluate, outputs_of
from tfrepro.fuzz.setups import Dialect, Execution

_LONGEST_PERIOD = 200


@dataclass(frozen=True)
class Code:
    """A program as Python for one setup."""

    prepare: str  # statements, which need `np` and `tf`
    step: str  # then this expression gives the outputs as arrays
    static_shapes: str | None  # and this one the shapes that the graph claims for them
    tensors: str | None = None  # the outputs before they are made arrays, where there are such


def render(
    program: Program, setup: Execution, dialect: Dialect, *, scaled: str | None = None
) -> Code:
    """Write a program as Python.

    With `scaled`, the input of that name takes its value from a Python variable `n`.
    """
    writer = _Writer(program, setup, dialect, scaled)
    write = {
        "session": writer.session,
        "session-unoptimised": writer.session,
        "dataset": writer.dataset,
        "vectorized": writer.vectorized,
        "saved-model": writer.saved_model,
    }.get(setup.mode, writer.function)
    code = write()
    prepare = API_NAME.sub(lambda name: dialect.renamed.get(name[0], name[0]), code.prepare)
    if dialect.on_gpu and dialect.since(2, 4):  # TF32 keeps only 10 bits of a float32, by design
        prepare = f"tf.config.experimental.enable_tensor_float_32_execution(False)\n{prepare}"
    if setup.on_card:
        prepare = f"tf.config.set_soft_device_placement(False)\n{prepare}"
    return replace(code, prepare=prepare)


def render_inputs(program: Program) -> str:
    """Write the statements that turn a program's code into that of a twin with other values."""
    lines = [f"{given.name} = tf.constant({literal(given.value)})" for given in program.inputs]
    return "\n".join([*lines, f"arguments = [{', '.join(given.name for given in program.inputs)}]"])


def render_part(program: Program, dialect: Dialect, *, on_card: bool = False) -> str:
    """Write the `model`, its `arguments` and its `signature`, for a shared graph."""
    fed = [given for given in program.inputs if given.kind == "fed"]
    prepare = render(program, Execution("eager", on_card=on_card), dialect).prepare
    arguments = ", ".join(given.name for given in fed)
    return f"{prepare}arguments = [{arguments}]\nsignature = {_signature(fed)}\n"


def number(value: Any) -> str:
    if isinstance(value, bytes):
        return repr(value)
    text = "-0.0" if str(value) == "-0" else str(value)  # a bfloat16 prints no point
    return text.replace("inf", "np.inf").replace("nan", "np.nan")


def literal(value: Array) -> str:
    def nested(part: Any) -> str:
        return f"[{', '.join(map(nested, part))}]" if np.ndim(part) else number(part)

    dtype = "tf.bfloat16.as_numpy_dtype" if name_of(value) == "bfloat16" else f'"{value.dtype}"'
    if not value.size:
        return f"np.zeros({list(value.shape)}, {dtype})"
    if value.size > 3 and value.tobytes() == value.flat[:1].tobytes() * value.size:
        return f"np.full({list(value.shape)}, {number(value.flat[0])}, {dtype})"
    if period := _period(value):
        return f"np.resize({literal(value.ravel()[:period])}, {list(value.shape)})"
    return f"np.array({nested(value[()])}, {dtype})"


def _period(value: Array) -> int | None:
    """Find after how many elements a large array repeats itself."""
    if value.size < 4 * _LONGEST_PERIOD:
        return None
    flat = value.ravel()
    for period in range(1, _LONGEST_PERIOD + 1):
        start_repeats = (flat[period : period + _LONGEST_PERIOD] == flat[:_LONGEST_PERIOD]).all()
        if start_repeats and (flat[period:] == flat[:-period]).all():
            return period
    return None


def indent(lines: Iterable[str]) -> list[str]:
    return [textwrap.indent(line, "    ") for line in lines]


def _attribute(value: Any) -> str:
    if isinstance(value, str):
        return json.dumps(value)
    return repr(list(value) if isinstance(value, tuple) else value)


def _shape(given: Input) -> list[int | None]:
    return [None if axis in given.unknown else n for axis, n in enumerate(given.value.shape)]


def _dtype(given: Input) -> str:
    return f"tf.{given.dtype}"


def _signature(fed: Iterable[Input]) -> str:
    return f"[{', '.join(f'tf.TensorSpec({_shape(given)}, {_dtype(given)})' for given in fed)}]"


def _arrays(tensors: str, index: str = "") -> str:
    return f"[np.asarray(each.numpy(){index}) for each in {tensors}]"


def _claims(graph: str, index: str = "") -> str:
    return f"[each.shape{index} for each in {graph}.structured_outputs]"


def _shifted(unknown: tuple[int, ...]) -> tuple[int, ...]:
    """List the unknown axes of a stack. Its length is unknown if the first axis of its rows is."""
    shifted = tuple(axis + 1 for axis in unknown)
    return (0, *shifted) if 0 in unknown else shifted


class _Writer:
    def __init__(self, program: Program, setup: Execution, dialect: Dialect, scaled: str | None):
        self._program, self._setup, self._dialect, self._scaled = program, setup, dialect, scaled
        self.in_session = setup.mode.startswith("session")
        self._optimised = not setup.mode.endswith("unoptimised")
        self._fed = [given for given in program.inputs if given.kind == "fed"]
        self._arguments = ", ".join(given.name for given in self._fed)

    def function(self) -> Code:
        lines = []
        if not self._optimised:
            lines += [
                'tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": True})'
            ]
        lines += self._variables()
        lines += [f"{given.name} = tf.constant({self._value(given)})" for given in self._fed]
        lines += ["", ""] if lines else []
        static = None
        if self._setup.mode != "eager":
            lines += [self._decorator(self._fed)]
            static = _claims(f"model.get_concrete_function({self._arguments})")
        lines += [*self._model(), "", ""]
        call = f"model({self._arguments})"
        if self._setup.device and self._setup.mode != "eager":
            # XLA compiles for the device of the call, whatever the body asks for.
            lines += ["def placed():", *indent(self._placed([f"return {call}"])), "", ""]
            call = "placed()"
        return Code("\n".join(lines), _arrays(call), static, call)

    def saved_model(self) -> Code:
        variables = [given.name for given in self._program.inputs if given.kind == "variable"]
        lines = [
            f"model.get_concrete_function({self._arguments})",
            "module = tf.Module()",
            *(f"module.{name} = {name}" for name in [*variables, "model"]),
            "with tempfile.TemporaryDirectory() as folder:",
            "    tf.saved_model.save(module, folder)",
            "    loaded = tf.saved_model.load(folder)",
        ]
        prepare = "\n".join(["import tempfile", self.function().prepare, *lines])
        static = _claims(f"loaded.model.get_concrete_function({self._arguments})")
        return Code(prepare, _arrays(f"loaded.model({self._arguments})"), static)

    def vectorized(self) -> Code:
        """Write the program under `vectorized_map`. Its inputs are the middle row of three."""
        stacked = [
            replace(given, value=np.stack([given.value] * 3), unknown=_shifted(given.unknown))
            for given in self._fed
        ]
        rows = ", ".join(f"{given.name}_rows" for given in self._fed)
        mapped = f"lambda row: model(*row), [{rows}]" if rows else "lambda _: model(), tf.range(3)"
        lines = [*self._variables(), *self._rows(3, own=1), "", "", *self._model(), "", ""]
        lines += [self._decorator(stacked), f"def vectorized({rows}):"]
        lines += [f"    return tf.vectorized_map({mapped})", "", ""]
        static = _claims(f"vectorized.get_concrete_function({rows})", "[1:]")
        return Code("\n".join(lines), _arrays(f"vectorized({rows})", "[1]"), static)

    def dataset(self) -> Code:
        """Write the program in a pipeline.

        Its inputs are one element, and the others are counted.
        """
        pipeline = self._setup.pipeline
        order, place = pipeline.order, pipeline.judged_place
        rows = [f"np.arange({ELEMENTS})", *(f"{given.name}_rows" for given in self._fed)]
        building = [f"dataset = tf.data.Dataset.from_tensor_slices(({', '.join(rows)},))"]
        building += [*pipeline.lines, "return dataset"]
        lines = [*self._variables(), *self._rows(ELEMENTS, own=order[place]), "", ""]
        # Only a signature can hide a size from the program.
        lines += [self._decorator(self._fed)] if any(given.unknown for given in self._fed) else []
        lines += [*self._model(), "", "", "def compute(index, *inputs):"]
        lines += ["    return (index, *model(*inputs))", "", ""]
        lines += ["@tf.autograph.experimental.do_not_convert", "def pipeline():", *indent(building)]
        lines += ["", "", "dataset = pipeline()", "elements = list(dataset)"]
        lines += ["order = [int(each[0]) for each in elements]"]
        lines += [f'assert order == {order}, f"the elements came in the order {{order}}"']
        static = "[each.shape for each in dataset.element_spec[1:]]"
        return Code("\n".join(lines), _arrays(f"elements[{place}][1:]"), static)

    def session(self) -> Code:
        variables = self._variables()
        graph = [
            f"{given.name} = v1.placeholder({_dtype(given)}, {_shape(given)})"
            for given in self._fed
        ]
        graph += [*variables, f"outputs = model({self._arguments})"]
        if self._optimised:
            graph += ["session = v1.Session()"]
        else:
            graph += ["config = v1.ConfigProto()"]
            graph += ["config.graph_options.optimizer_options.opt_level = -1"]
            if self._dialect.since(1, 12):
                graph += ["config.graph_options.rewrite_options.disable_meta_optimizer = True"]
            graph += ["session = v1.Session(config=config)"]
        graph += ["session.run(v1.global_variables_initializer())"] if variables else []
        feed = ", ".join(f"{given.name}: {self._value(given)}" for given in self._fed)
        lines = ['v1 = getattr(tf.compat, "v1", tf)', "", "", *self._model(), "", ""]
        lines += ["with tf.Graph().as_default():", *indent(graph), f"feed = {{{feed}}}"]
        step = "[np.asarray(each) for each in session.run(outputs, feed)]"
        return Code("\n".join(lines), step, "[each.get_shape() for each in outputs]")

    def _value(self, given: Input) -> str:
        return 'np.array(n, "int32")' if given.name == self._scaled else literal(given.value)

    def _decorator(self, fed: Sequence[Input]) -> str:
        options = ["autograph=False"]
        if self._setup.mode == "xla":
            options += [f"{'jit' if self._dialect.since(2, 5) else 'experimental'}_compile=True"]
        if any(given.unknown for given in fed):
            options += [f"input_signature={_signature(fed)}"]
        return f"@tf.function({', '.join(options)})"

    def _rows(self, count: int, own: int) -> list[str]:
        """Stack each fed input with other values, so that a mix-up of rows shows."""
        lines, others = [], neighbouring_values(self._program)
        for given in self._fed:
            name, rows = given.name, f"[{given.name}] * {count}"
            lines += [f"{name} = {literal(given.value)}"]
            if name in others:
                lines += [f"{name}_other = {literal(others[name])}"]
                stacked = [name if row == own else f"{name}_other" for row in range(count)]
                rows = f"[{', '.join(stacked)}]"
            lines += [f"{name}_rows = tf.constant(np.stack({rows}))"]
        return lines

    def _variables(self) -> list[str]:
        variables = (given for given in self._program.inputs if given.kind == "variable")
        return [f"{given.name} = tf.Variable({self._value(given)})" for given in variables]

    def _model(self) -> list[str]:
        program = self._program
        constants = (given for given in program.inputs if given.kind == "constant")
        body = [f"{given.name} = tf.constant({self._value(given)})" for given in constants]
        statements = list(self._statements(program.statements))
        if program.gradient:
            body += [*self._differentiated(statements, program.gradient), "return [gradient]"]
        else:
            body += [*statements, f"return [{', '.join(program.outputs)}]"]
        return [f"def model({self._arguments}):", *indent(self._placed(body))]

    def _placed(self, lines: list[str]) -> list[str]:
        device = self._setup.device
        return [f'with tf.device("{device}"):', *indent(lines)] if device else lines

    def _differentiated(self, lines: list[str], gradient: Gradient) -> list[str]:
        source = gradient.source
        name, like = self._program.outputs[0], outputs_of(self._program, evaluate(self._program))[0]
        for tape in ("tape", "outer_tape")[: gradient.order]:
            weighted = gradient.weighted and like.size > 1 and not self._scaled
            weights = f" * {literal(gradient.weights(like))}" if weighted else ""
            lines = [*lines, f"total = tf.reduce_sum({name}{weights})"]
            lines += ["total = tf.math.real(total)"] if like.dtype.kind == "c" else []
            if self.in_session:
                lines += [f"gradient = tf.gradients(total, {source})[0]"]
            else:
                watched = indent([f"{tape}.watch({source})", *lines])
                lines = [f"with tf.GradientTape() as {tape}:", *watched]
                lines += [f"gradient = {tape}.gradient(total, {source})"]
            dense = (
                f"tf.zeros_like({source}) if gradient is None else tf.convert_to_tensor(gradient)"
            )
            lines += [f"gradient = {dense}"]
            name, like = "gradient", self._program.input(source).value
        return lines

    def _statements(self, statements: Iterable[Statement]) -> Iterator[str]:
        for statement in statements:
            match statement:
                case OpCall():
                    attributes = {
                        key: _attribute(value) for key, value in statement.attributes.items()
                    }
                    code = statement.op.code.format(*statement.operands, **attributes)
                    yield f"{statement.name} = {code}"
                case Cond():
                    yield from self._branch(f"{statement.name}_then", statement.then)
                    yield from self._branch(f"{statement.name}_else", statement.otherwise)
                    predicate = self._tensor(statement.predicate)
                    name = statement.name
                    yield f"{name} = tf.cond({predicate}, {name}_then, {name}_else)"
                case Loop():
                    yield from (
                        self._unrolled(statement) if statement.unrolled else self._while(statement)
                    )

    def _tensor(self, name: str) -> str:
        """Spell a name as a tensor: a variable is read, since it would pass through as itself."""
        is_variable = any(
            given.name == name and given.kind == "variable" for given in self._program.inputs
        )
        return f"tf.identity({name})" if is_variable else name

    def _branch(self, name: str, block: Block) -> list[str]:
        body = [*self._statements(block.statements), f"return {self._tensor(block.result)}"]
        return [f"def {name}():", *indent(body)]

    def _count(self, loop: Loop) -> str:
        return "n" if loop.trips == self._scaled else str(self._program.input(loop.trips).value)

    def _unrolled(self, loop: Loop) -> list[str]:
        body = [f"{loop.carried} = {loop.name}", *self._statements(loop.body.statements)]
        body += [f"{loop.name} = {self._tensor(loop.body.result)}"]
        head = [
            f"{loop.name} = {self._tensor(loop.start)}",
            f"for _ in range({self._count(loop)}):",
        ]
        return [*head, *indent(body)]

    def _while(self, loop: Loop) -> list[str]:
        name, counter, dtype = loop.name, loop.counter, f"tf.{loop.dtype}"
        lines, body = [], []
        if loop.rows:
            size = len(self._program.input(loop.rows).value)
            lines += [f"{name}_rows = tf.TensorArray({dtype}, {size}).unstack({loop.rows})"]
            body += [f"{loop.row} = {name}_rows.read({counter})"]
        body += self._statements(loop.body.statements)
        body += [f"result = {self._tensor(loop.body.result)}"]
        body += [f"result.set_shape({loop.carried}.get_shape())"]
        state = [(counter, "tf.constant(0)", f"{counter} + 1")]
        state += [(loop.carried, self._tensor(loop.start), "result")]
        taken = "[1]"
        if loop.collects is not None:
            array = f"tf.TensorArray({dtype}, {loop.trips}, element_shape={list(loop.collects)})"
            state += [("array", array, f"array.write({counter}, result)")]
            taken = "[2].stack()"
        parameters, starts, nexts = map(", ".join, zip(*state, strict=True))
        lines += [f"def {name}_body({parameters}):", *indent([*body, f"return [{nexts}]"])]
        # XLA can differentiate only a loop with a bound.
        bound = f", maximum_iterations={self._count(loop)}" if self._setup.mode == "xla" else ""
        test = f"lambda trip, *_: trip < {loop.trips}"
        return [*lines, f"{name} = tf.while_loop({test}, {name}_body, [{starts}]{bound}){taken}"]
