"""Runs in a trial, as a case's repro.py does: Python 3.6, and the host never imports it."""

import functools
import gc
import itertools
import traceback
from typing import Any, Dict, List, Optional

import numpy as np
import tensorflow as tf

# Tracing makes objects so fast that Python would keep searching all of TensorFlow's for garbage.
getattr(gc, "freeze", gc.collect)()
gc.set_threshold(50000)


def existing(names: List[str]) -> List[str]:
    def find(name: str) -> Any:
        return functools.reduce(lambda at, part: getattr(at, part, None), name.split(".")[1:], tf)

    return [name for name in names if find(name) is not None]


def execute(prepare: str, step: str, static_shapes: Optional[str]) -> Dict[str, Any]:
    names = {"np": np, "tf": tf}
    try:
        exec(prepare, names)
        values = eval(step, names)
        return _answer(values, eval(static_shapes, names) if static_shapes else [])
    except Exception as error:
        return _failure(error)
    finally:
        if "session" in names:
            names["session"].close()
        if "set_experimental_options" in prepare:
            tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": False})


def execute_twins(
    prepare: str, inputs: List[str], tensors: str, static_shapes: Optional[str]
) -> List[Dict[str, Any]]:
    """Run one program on several inputs, with one trace and one compilation."""
    names = {"np": np, "tf": tf}
    answers = []
    for statements in [prepare, *inputs]:
        try:
            exec(statements, names)
            outputs = eval(tensors, names)
            answers.append(_located(outputs, eval(static_shapes, names) if static_shapes else []))
        except Exception as error:
            answers.append(_failure(error))
    return answers


def execute_together(parts: List[str]) -> List[Dict[str, Any]]:
    """Run programs side by side in one tf.function. Each has its own arguments."""
    programs: List[Dict[str, Any]] = [{"np": np, "tf": tf} for _ in parts]
    for part, names in zip(parts, programs):
        exec(part, names)

    @tf.function(autograph=False)  # type: ignore[untyped-decorator]
    def together(*arguments: Any) -> Any:
        left = iter(arguments)
        return [
            program["model"](*[next(left) for _ in program["arguments"]]) for program in programs
        ]

    graph = together.get_concrete_function(
        *[s for program in programs for s in program["signature"]]
    )
    results = graph(*[argument for program in programs for argument in program["arguments"]])
    return [
        _answer([np.asarray(value.numpy()) for value in values], [claim.shape for claim in claims])
        for values, claims in zip(results, graph.structured_outputs)
    ]


def execute_compiled(
    parts: List[str], inputs: List[List[str]], device: Optional[str]
) -> List[List[Dict[str, Any]]]:
    """Compile programs side by side, and run each on its own inputs and then on its twins'."""
    programs: List[Dict[str, Any]] = [{"np": np, "tf": tf} for _ in parts]
    answers: List[List[Dict[str, Any]]] = [[] for _ in parts]

    @tf.function(autograph=False, jit_compile=True)  # type: ignore[untyped-decorator]
    def together(arguments: Any) -> Any:
        return [names["model"](*own) for names, own in zip(programs, arguments)]

    for turn in itertools.zip_longest(*[[part, *twins] for part, twins in zip(parts, inputs)]):
        for statements, names in zip(turn, programs):
            exec(statements or "", names)
        arguments = [names["arguments"] for names in programs]
        with tf.device(device):
            results = together(arguments)
            claims = together.get_concrete_function(arguments).structured_outputs
        for number, statements in enumerate(turn):
            if statements:
                answers[number].append(_located(results[number], [c.shape for c in claims[number]]))
    return answers


def _located(outputs: List[Any], shapes: List[Any]) -> Dict[str, Any]:
    values = [np.asarray(output.numpy()) for output in outputs]
    return {**_answer(values, shapes), "device": outputs[0].backing_device}


def _failure(error: Exception) -> Dict[str, Any]:
    # A bare assertion has only its place to tell it from another.
    place = "in " + traceback.extract_tb(error.__traceback__)[-1].name
    message = str(getattr(error, "message", error)) or place
    return {"error": type(error).__name__, "message": message}


def _answer(values: List[Any], shapes: List[Any]) -> Dict[str, Any]:
    static = [None if shape.ndims is None else shape.as_list() for shape in shapes]
    return {"values": values, "static": static}
