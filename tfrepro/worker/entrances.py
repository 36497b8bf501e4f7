"""The places where tfrepro hooks into TensorFlow, under the names that each release gives them.

A module that wants to hear of ops, runs or traces adds a listener here, and patches nothing itself.
The listener that was added last is called first.
"""

import sys
from typing import Any, Iterator, List, Tuple

from . import hooks

_ROOTS = ("tensorflow", "tensorflow_core")  # 1.15 to 2.1 load some modules under both


class Entrance:
    """A function of TensorFlow's. Each place is `module:attribute`, from `tensorflow.python` on.

    The first place that the release has is hooked, or with `everywhere` all of them.
    """

    def __init__(self, *places: str, everywhere: bool = False) -> None:
        self._places = places
        self._is_everywhere = everywhere

    def listen(self, listener: hooks.Listener) -> List[hooks.Hook]:
        """Add a listener. There are no hooks if the release lacks it, or is not imported."""
        installed: List[hooks.Hook] = []
        for owner, name in self._found():
            if all(hook.owner is not owner for hook in installed):
                installed.append(hooks.Hook(owner, name, listener))
            if not self._is_everywhere:
                break
        return installed

    def _found(self) -> Iterator[Tuple[Any, str]]:
        for place in self._places:
            module, _, path = place.partition(":")
            for root in _ROOTS:
                owner, name = hooks.resolve(sys.modules.get(f"{root}.python.{module}"), path)
                if hooks.attribute(owner, name) is None:
                    continue
                # An inherited `__init__` may be `object`'s, which refuses arguments once wrapped.
                if name != "__init__" or name in vars(owner):
                    yield owner, name


def _binding(name: str) -> Entrance:
    return Entrance(f"pywrap_tfe:{name}", f"pywrap_tensorflow:{name}", everywhere=True)


# An eager op takes the fast path, or else `execute`, which leads to the slow path.
FAST_EAGER_OP = _binding("TFE_Py_FastPathExecute")
SLOW_EAGER_OP = _binding("TFE_Py_Execute")
EXECUTE = Entrance("eager.execute:execute")
CONVERT = Entrance("framework.constant_op:convert_to_eager_tensor")
SLICE = Entrance("framework.ops:EagerTensor.__getitem__")

NEW_GRAPH = Entrance("framework.ops:Graph.__init__")
ADD_OP = Entrance("framework.ops:Graph._create_op_internal", "framework.ops:Graph.create_op")
NEW_OPERATION = Entrance("framework.ops:Operation.__init__")
NEW_NATIVE_OP = Entrance("framework.ops:_create_c_op")

NEW_SESSION = Entrance("client.session:BaseSession.__init__")
SESSION_DEVICES = Entrance("client.session:BaseSession.list_devices")
SESSION_RUN = Entrance("client.session:BaseSession.run")
ANY_SESSION_RUN = Entrance("client.session:BaseSession._run")  # a partial one too
CLOSE_SESSION = Entrance("client.session:BaseSession.close")
# Keras runs its steps through a callable in 1.x.
MAKE_CALLABLE = Entrance("client.session:BaseSession._make_callable_from_options")
RUN_CALLABLE = Entrance("client.session:BaseSession._Callable.__call__")

_FUNCTIONS = ("eager.polymorphic_function.polymorphic_function", "eager.def_function")
CALL_FUNCTION = Entrance(*(f"{module}:Function.__call__" for module in _FUNCTIONS))
FIRST_TRACE = Entrance(*(f"{module}:Function._initialize" for module in _FUNCTIONS))
TRACE = Entrance("framework.func_graph:func_graph_from_py_func")

NEW_PY_FUNCTION = Entrance("ops.script_ops:EagerFunc.__init__")
CALL_PY_FUNCTION = Entrance("ops.script_ops:FuncRegistry.__call__")
FROM_GENERATOR = Entrance(
    "data.ops.dataset_ops:DatasetV2.from_generator", "data.ops.dataset_ops:Dataset.from_generator"
)


def type_of_eager_op(args: Tuple[Any, ...]) -> str:
    """Read an op's type from the arguments of either path. A function's name starts with `_`."""
    # It follows the context, and in some releases the device's name.
    op = args[1] if args[1] and args[1][:1] != "/" else args[2]
    return op if type(op) is str else op.decode()
