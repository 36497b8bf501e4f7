"""The switches of TensorFlow that can cure a bug. Each is also a workaround."""

import shlex
from dataclasses import replace

from packaging.version import Version

from tfrepro.experiments.interventions import Intervention, calling

ONEDNN = "TF_ENABLE_ONEDNN_OPTS"

_MANY_THREADS = 32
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
)

LEGACY_KERAS = Intervention(
    "legacy Keras",
    packages=("tf-keras",),
    variables=(("TF_USE_LEGACY_KERAS", "1"),),
    advice="install tf-keras, and set TF_USE_LEGACY_KERAS=1",
)
WITHOUT_XLA = Intervention(
    "XLA", code=calling("switches", "without_xla()"), advice="pass jit_compile=False"
)
WITH_XLA = Intervention("with XLA", code=calling("switches", "with_xla()"))
EAGERLY = Intervention("eager", code=calling("switches", "eagerly()"))
WITHOUT_ONEDNN = Intervention("oneDNN", variables=((ONEDNN, "0"),), advice=f"set {ONEDNN}=0")
WITH_ONEDNN = Intervention("oneDNN", variables=((ONEDNN, "1"),), advice=f"set {ONEDNN}=1")
DETERMINISM = Intervention(
    "determinism",
    code=calling("switches", "deterministic()"),
    advice="call tf.config.experimental.enable_op_determinism()",
)


def switches_for(bad: Version, good: Version | None) -> list[list[Intervention]]:
    """List those that the bad release has, the likeliest first, in groups for `blame`."""
    groups = []
    if bad.release >= (2, 1):
        groups.append([WITHOUT_XLA])
    groups.append([_without_pass(name, bad) for name in _PASSES])
    groups.append([without_grappler(bad)])
    if bad.release >= (1, 14) and good and bad.major != good.major:
        groups.append([_behaviour_of_the_other_major(bad)])
    if bad.release >= (2, 5):  # the default depends on the release and on the processor
        groups += [[WITHOUT_ONEDNN], [WITH_ONEDNN]]
    if bad.release >= (2, 8):
        groups.append([DETERMINISM])
    return [*groups, [_with_threads(1)], [_with_threads(_MANY_THREADS)]]


def with_xla_flag(flag: str) -> Intervention:
    """Add a flag, such as --xla_cpu_ftz=false, to those that XLA has."""
    return Intervention(
        f"XLA's {flag.partition('=')[0].removeprefix('--')}",
        code=calling("switches", f"add_xla_flags({flag!r})"),
        advice=f"set XLA_FLAGS={shlex.quote(flag)}",
    )


def without_xla_pass(name: str) -> Intervention:
    """Turn off one of XLA's passes, or one pipeline of them."""
    quoted = f'"{name}"' if " " in name else name
    return replace(with_xla_flag(f"--xla_disable_hlo_passes={quoted}"), name=f"XLA's {name}")


def without_xla_for(module: str) -> Intervention:
    """Leave one function uncompiled: that after which XLA has named this module."""
    return Intervention(f"XLA for {module}", code=calling("switches", f"without_xla({module!r})"))


def without_grappler(release: Version) -> Intervention:
    """Turn the whole graph optimiser off."""
    return _without_pass("disable_meta_optimizer", release)


def _without_pass(option: str, release: Version) -> Intervention:
    value = option.startswith("disable_")
    advice = f"call tf.config.optimizer.set_experimental_options({ {option: value} })"
    if release.major < 2:
        field = f"{option}={value or 'OFF'}"
        advice = f"give the Session a config whose graph_options.rewrite_options has {field}"
    name = f"Grappler's {option.removeprefix('disable_')}"
    return Intervention(
        name, code=calling("switches", f"without_passes({option!r})"), advice=advice
    )


def _behaviour_of_the_other_major(release: Version) -> Intervention:
    name = "enable_v2_behavior" if release.major == 1 else "disable_v2_behavior"
    code = calling("switches", f"call_of_v1({name!r})")
    return Intervention("2.x behaviour", code=code, advice=f"call tf.compat.v1.{name}()")


def _with_threads(count: int) -> Intervention:
    advice = f"set inter_op_parallelism_threads and intra_op_parallelism_threads to {count}"
    return Intervention(
        "threads", code=calling("switches", f"with_threads({count})"), advice=advice
    )
