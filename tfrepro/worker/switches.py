"""Sets TensorFlow's switches from outside a program, for functions and for Sessions alike."""

import os
import re
import sys
from typing import Any, Callable, Dict

from . import entrances, hooks

_OFF = 2  # RewriterConfig.OFF


def without_xla(module: str = "") -> None:
    """Compile no function, or only not the one after which XLA has named this module."""
    import tensorflow as tf

    def listener(original: Any) -> Callable[..., None]:
        def initialise(self: Any, *args: Any, **kwargs: Any) -> None:
            name = re.sub(r"\W", "_", str(args[1] if args[1:] else kwargs.get("name")))
            if not module or re.search(rf"(inference|forward|backward)_{name}_\d", module):
                options = ("jit_compile", "experimental_compile")
                kwargs.update({option: False for option in options if kwargs.get(option)})
            original(self, *args, **kwargs)

        return initialise

    hooks.install(type(tf.function(lambda: None)), "__init__", listener)


def add_xla_flags(flags: str) -> None:
    """Add to XLA_FLAGS, which XLA reads when it first compiles, and not at the import."""
    os.environ["XLA_FLAGS"] = "{} {}".format(os.environ.get("XLA_FLAGS", ""), flags).strip()


def with_xla() -> None:
    import tensorflow as tf

    function = type(tf.function(lambda: None))
    compiled = _editing_arguments(lambda kwargs: kwargs.update(jit_compile=True))
    hooks.install(function, "__init__", compiled)


def eagerly() -> None:
    config = sys.modules["tensorflow"].config
    getattr(config, "run_functions_eagerly", config.experimental_run_functions_eagerly)(True)


def without_passes(*passes: str) -> None:
    """Grappler's, by the names of `set_experimental_options`. A release may lack any of them."""
    import tensorflow as tf

    options = {name: name.startswith("disable_") for name in passes}
    if hasattr(getattr(tf, "config", None), "optimizer"):
        tf.config.optimizer.set_experimental_options(options)

    def edit(config: Any) -> None:
        rewrites = getattr(config.graph_options, "rewrite_options", None)
        for name, disables in options.items():
            if hasattr(rewrites, name):
                setattr(rewrites, name, disables or _OFF)

    _edit_sessions(edit)


def with_threads(count: int) -> None:
    """Fix the number of threads, whatever the program itself asks for."""
    context = sys.modules.get("tensorflow.python.eager.context")
    if context:
        fixed = property(lambda _: count, lambda *_: None)
        context.Context._inter_op_parallelism_threads = fixed
        context.Context._intra_op_parallelism_threads = fixed

    def edit(config: Any) -> None:
        config.inter_op_parallelism_threads = config.intra_op_parallelism_threads = count

    _edit_sessions(edit)


def call_of_v1(name: str) -> None:
    getattr(sys.modules["tensorflow"].compat.v1, name)()


def deterministic() -> None:
    import tensorflow as tf

    tf.config.experimental.enable_op_determinism()


def _edit_sessions(edit: Callable[[Any], None]) -> None:
    def configured(kwargs: Dict[str, Any]) -> None:
        config = sys.modules["tensorflow.core.protobuf.config_pb2"].ConfigProto()
        if kwargs.get("config") is not None:
            config.CopyFrom(kwargs["config"])
        edit(config)
        kwargs["config"] = config

    entrances.NEW_SESSION.listen(_editing_arguments(configured))


def _editing_arguments(edit: Callable[[Dict[str, Any]], None]) -> hooks.Listener:
    def listener(original: Any) -> Callable[..., None]:
        def initialise(self: Any, *args: Any, **kwargs: Any) -> None:
            edit(kwargs)
            original(self, *args, **kwargs)

        return initialise

    return listener
