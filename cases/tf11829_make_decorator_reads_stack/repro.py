"""make_decorator takes milliseconds, which makes tensorflow.contrib slow to import.

A decorator with no name is named after its caller. To learn that one name, make_decorator called
inspect.stack(), which looks up the source of every frame. This measures the call, not the import.

Workaround: pass decorator_name.
"""

import timeit

import tensorflow as tf  # noqa: F401
from tensorflow.python.util import tf_decorator


def decorating(named, depth=50):
    """Workload: decorate a function from `depth` frames down, as nested imports do."""

    def target():
        pass

    def decorate(frames=depth):
        if frames:
            return decorate(frames - 1)
        wrapper = tf_decorator.make_decorator(target, lambda: None, "decorate" if named else None)
        return wrapper._tf_decorator.decorator_name

    return decorate


def decorator_name(named):
    return decorating(named)()


if __name__ == "__main__":
    for named in (False, True):
        seconds = min(timeit.repeat(decorating(named), number=1, repeat=20))
        print(f"named={named}: {1e6 * seconds:.0f} us")
