"""In TFLite, the exponential of NaN is 0.

That hides the fault which produced the NaN. It happens in the delegate that the interpreter applies
by default, and the built-in kernel is right.

Workaround: create the interpreter with the op resolver BUILTIN_WITHOUT_DEFAULT_DELEGATES.
"""

import numpy as np
import tensorflow as tf


def run_converted(function, x, delegates):
    traced = tf.function(function, autograph=False).get_concrete_function(tf.TensorSpec(x.shape))
    model = tf.lite.TFLiteConverter.from_concrete_functions([traced]).convert()
    resolvers = tf.lite.experimental.OpResolverType
    resolver = resolvers.AUTO if delegates else resolvers.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    interpreter = tf.lite.Interpreter(model_content=model, experimental_op_resolver_type=resolver)
    interpreter.allocate_tensors()
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], x)
    interpreter.invoke()
    return interpreter.get_tensor(interpreter.get_output_details()[0]["index"])


def check_exponential(length=2, delegates=True):
    x = np.float32([np.nan] + [0] * (length - 1))
    found = run_converted(lambda x: tf.exp(x), x, delegates)
    assert np.allclose(found, np.exp(x), equal_nan=True), f"the exponentials are {found.tolist()}"


if __name__ == "__main__":
    check_exponential()
