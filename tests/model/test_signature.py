"""Which failures count as one."""

import pytest

from tfrepro.model import Symptom

WRAPPERS = {
    "Keras 2": 'Exception encountered when calling layer "a" (type A).\n\n{}\n\n'
    'Call arguments received by layer "a" (type A):\n  • inputs=tf.Tensor(shape=(1,))',
    "Keras 3": "Exception encountered when calling A.call().\n\n\x1b[1m{}\x1b[0m\n\n"
    "Arguments received by A.call():\n  • mask=None",
    "AutoGraph in Keras 2": 'Exception encountered when calling layer "a" (type A).\n\n'
    'in user code:\n\n    File "a.py", line 5, in call  *\n        f(x)\n\n    ValueError: {}\n\n\n'
    'Call arguments received by layer "a" (type A):\n  • inputs=None',
    "inferring a shape": "Exception encountered when calling A.call().\n\n\x1b[1m"
    + "Could not automatically infer the output shape. " * 12
    + "Error encountered:\n\n{}\x1b[0m\n\nArguments received by A.call():\n  • args=()",
}


def signature_of(message, raiser=""):
    return Symptom("exception", "ValueError", message, raiser=raiser).signature


@pytest.mark.parametrize("wrapper", WRAPPERS.values(), ids=WRAPPERS)
def test_an_error_in_a_layer_is_told_by_its_own_words(wrapper):
    one, other = "None values not supported", "Dimensions must be equal"
    assert signature_of(wrapper.format(one)) == signature_of(one)
    assert signature_of(wrapper.format(one)) != signature_of(wrapper.format(other))


def test_autograph_s_copy_of_a_function_is_named_anew_in_each_run():
    first, second = (f"__autograph_generated_file{name}.py:tf__f" for name in ("a1", "b2"))
    assert signature_of("bad shape", first) == signature_of("bad shape", second)
