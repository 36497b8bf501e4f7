"""Finds the setting of TensorFlow that cures a bug. That is also a workaround."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from tfrepro import progress
from tfrepro.algorithms.cures import Broke, CureSearch
from tfrepro.bisect.swaps import altered, why_unusable
from tfrepro.explain.experiment import Experiment, calling, versions_in
from tfrepro.trials.lab import Lab

# Those that rewrite least come first: turning off a broad one can starve a narrow one.
_PASSES = (
    "remapping",
    "arithmetic_optimization",
    "layout_optimizer",
    "loop_optimization",
    "shape_optimization",
    "dependency_optimization",
    "constant_folding",
    "function_optimization",
    "disable_model_pruning",
    "disable_meta_optimizer",
)
_MANY_THREADS = 32


@dataclass(frozen=True)
class Switch:
    name: str
    workaround: str
    call: str = ""  # into worker/switches.py
    variables: Mapping[str, str] = field(default_factory=dict)
    requirements: tuple[str, ...] = ()


LEGACY_KERAS = Switch(
    "legacy Keras",
    "install tf-keras, and set TF_USE_LEGACY_KERAS=1",
    variables={"TF_USE_LEGACY_KERAS": "1"},
    requirements=("tf-keras",),
)


def find_switch(experiment: Experiment) -> Switch | None:
    """Give the first that flips the verdict, in a new process too."""
    progress.say("Trying the switches")
    if _keras_3_alone_in(experiment.good, experiment.bad) and experiment.runs_keras:
        # The good release has Keras 3, so the switch can only bring the bug back.
        with _set(LEGACY_KERAS, experiment.good) as lab:
            if not why_unusable(lab) and experiment.brings_it_back("", lab):
                return Switch(LEGACY_KERAS.name, "")
    return next((each for each in _switches(experiment) if _cures(experiment, each)), None)


def _switches(experiment: Experiment) -> Iterator[Switch]:
    version = experiment.bad.version.release
    if _keras_3_alone_in(experiment.bad, experiment.good) and experiment.runs_keras:
        yield LEGACY_KERAS
    if version >= (2, 1):
        yield Switch("XLA", "pass jit_compile=False", "without_xla()")
    yield from _grappler(experiment)
    if version >= (1, 14) and version[0] != experiment.good.version.major:
        name = f"{'enable' if version[0] == 1 else 'disable'}_v2_behavior"
        yield Switch("2.x behaviour", f"call tf.compat.v1.{name}()", f"call_of_v1({name!r})")
    if version >= (2, 5):
        for value in "01":  # the default depends on the release and on the processor
            variables = {"TF_ENABLE_ONEDNN_OPTS": value}
            yield Switch("oneDNN", f"set TF_ENABLE_ONEDNN_OPTS={value}", variables=variables)
    if version >= (2, 8):
        advice = "call tf.config.experimental.enable_op_determinism()"
        yield Switch("determinism", advice, "deterministic()")
    for count in (1, _MANY_THREADS):
        advice = f"set inter_op_parallelism_threads and intra_op_parallelism_threads to {count}"
        yield Switch("threads", advice, f"with_threads({count})")


def _grappler(experiment: Experiment) -> Iterator[Switch]:
    def without(passes: Sequence[str]) -> str:
        return f"without_passes(*{list(passes)})"

    def attempt(passes: Sequence[str]) -> bool | Broke:
        is_good = experiment.side(calling("switches", without(passes))).is_good
        return Broke() if is_good is None else is_good

    if attempt(_PASSES) is False:
        return
    alone = next(([each] for each in _PASSES[:-1] if attempt([each]) is True), None)
    if passes := alone or CureSearch(attempt).run([_PASSES]):
        options = {each: each.startswith("disable_") for each in passes}
        advice = f"call tf.config.optimizer.set_experimental_options({options})"
        if experiment.bad.version.major < 2:
            fields = ", ".join(f"{name}={on or 'OFF'}" for name, on in options.items())
            advice = f"give the Session a config whose graph_options.rewrite_options has {fields}"
        names = (each.removeprefix("disable_") for each in passes)
        yield Switch(f"Grappler's {' and '.join(names)}", advice, without(passes))


def _cures(experiment: Experiment, switch: Switch) -> bool:
    if switch.call:
        code = calling("switches", switch.call)
        cures = experiment.side(code).is_good and experiment.confirms(code)
        return bool(cures and experiment.closes_the_gap(code))
    with _set(switch, experiment.bad) as lab:  # these are read at the import, so no fork will do
        return not (switch.requirements and why_unusable(lab)) and experiment.confirms(lab=lab)


def _set(switch: Switch, lab: Lab) -> Lab:
    return altered(lab, *switch.requirements, variables=switch.variables)


def _keras_3_alone_in(lab: Lab, other: Lab) -> bool:
    ours, theirs = (versions_in(each).get("keras", "2")[0] for each in (lab, other))
    return ours >= "3" > theirs
