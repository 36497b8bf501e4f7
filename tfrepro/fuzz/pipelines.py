"""The tf.data pipelines that a program runs in, and the order in which they give their elements."""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

ELEMENTS = 5  # that enter a pipeline. Each is a tuple that starts with its index.
_MOST_STAGES = 3  # on each side of the program
_AUTOTUNE = "tf.data.experimental.AUTOTUNE"
_OPTIONAL_REWRITES = ("filter_fusion", "map_and_filter_fusion", "map_fusion", "parallel_batch")


@dataclass(frozen=True)
class Stage:
    """One transformation of a dataset, and what it does to the order of the elements."""

    code: str  # an expression over `dataset`
    reorder: Callable[[list[int]], list[int]] = list  # what it does to a list of indices


def _without(index: int) -> Stage:
    code = f"dataset.filter(lambda index, *_: tf.not_equal(index, {index}))"
    return Stage(code, lambda order: [other for other in order if other != index])


_ALONE = "lambda *each: tf.data.Dataset.from_tensors(each)"
# Ways to apply `compute`, which is the program, to each element.
MAPS = {
    "map": "dataset.map(compute)",
    "parallel map": "dataset.map(compute, num_parallel_calls=2)",
    "autotuned map": f"dataset.map(compute, num_parallel_calls={_AUTOTUNE})",
    "flat_map": "dataset.flat_map(lambda *each: tf.data.Dataset.from_tensors(compute(*each)))",
    "interleave": f"dataset.interleave({_ALONE}.map(compute), 2, num_parallel_calls=2)",
}
STAGES = {
    "map": Stage("dataset.map(lambda *each: each)"),
    "autotuned map": Stage(f"dataset.map(lambda *each: each, num_parallel_calls={_AUTOTUNE})"),
    "batch": Stage("dataset.batch(2).unbatch()"),
    "whole batches": Stage(
        "dataset.batch(2, drop_remainder=True).unbatch()",
        lambda order: order[: len(order) // 2 * 2],
    ),
    "window": Stage("dataset.window(2).flat_map(lambda *each: tf.data.Dataset.zip(each))"),
    "filter": _without(1),
    "another filter": _without(4),
    "cache": Stage("dataset.cache().repeat(2)", lambda order: order * 2),
    "prefetch": Stage("dataset.prefetch(2)"),
    "zip": Stage(
        "tf.data.Dataset.zip((dataset, tf.data.Dataset.range(4))).map(lambda each, _: each)",
        lambda order: order[:4],
    ),
    "enumerate": Stage("dataset.enumerate().map(lambda _, each: each)"),
    "concatenate": Stage("dataset.concatenate(dataset.take(1))", lambda order: order + order[:1]),
    "take": Stage("dataset.take(3)", lambda order: order[:3]),
    "skip": Stage("dataset.skip(1)", lambda order: order[1:]),
    "shard": Stage("dataset.shard(2, 0)", lambda order: order[::2]),
    "shuffle": Stage("dataset.shuffle(1).repeat(2)", lambda order: order * 2),
    "no-ops": Stage("dataset.take(-1).skip(0).repeat(1).shard(1, 0)"),
}


@dataclass(frozen=True)
class Pipeline:
    """The stages of tf.data around the `map` that runs a program."""

    before: tuple[str, ...] = ()  # of `STAGES`
    map: str = "map"  # of `MAPS`
    after: tuple[str, ...] = ()
    fused: bool = False  # with the rewrites that are off by default

    @classmethod
    def draw(cls, chance: random.Random) -> "Pipeline":
        def stages() -> tuple[str, ...]:
            return tuple(chance.choices(list(STAGES), k=chance.randint(0, _MOST_STAGES)))

        while True:
            drawn = cls(stages(), chance.choice(list(MAPS)), stages(), chance.random() < 0.5)
            if drawn.order:
                return drawn

    @property
    def order(self) -> list[int]:
        order = list(range(ELEMENTS))
        for name in (*self.before, *self.after):
            order = STAGES[name].reorder(order)
        return order

    @property
    def judged_place(self) -> int:
        """Where the program's own element comes out: late, so that a cache has been filled."""
        return len(self.order) * 2 // 3

    @property
    def lines(self) -> list[str]:
        before, after = ([STAGES[name].code for name in side] for side in (self.before, self.after))
        lines = [f"dataset = {code}" for code in (*before, MAPS[self.map], *after)]
        if self.fused:
            lines += ["options = tf.data.Options()"]
            lines += [f"options.experimental_optimization.{n} = True" for n in _OPTIONAL_REWRITES]
            lines += ["dataset = dataset.with_options(options)"]
        return lines

    def simpler(self) -> Iterator["Pipeline"]:
        """Offer the plainest of all, and then those that are one step plainer than this."""
        offers = [PLAINEST, replace(self, fused=False), replace(self, map="map")]
        offers += [replace(self, before=stages) for stages in _one_fewer(self.before)]
        offers += [replace(self, after=stages) for stages in _one_fewer(self.after)]
        return (offer for offer in dict.fromkeys(offers) if offer != self and offer.order)


PLAINEST = Pipeline()


def _one_fewer(stages: tuple[str, ...]) -> list[tuple[str, ...]]:
    return [stages[:place] + stages[place + 1 :] for place in range(len(stages))]
