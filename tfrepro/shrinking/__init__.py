"""The edits that make a script smaller. `tfrepro.experiments.shrink` tries them."""

from collections.abc import Callable

from tfrepro.algorithms.reduction import Pass
from tfrepro.shrinking import expressions, structure
from tfrepro.shrinking.draft import Draft
from tfrepro.shrinking.values import replace_by_values


def tiers_of_passes(
    output_of: Callable[[bytes], str] | None, *, with_numbers: bool = True
) -> list[list[Pass[Draft]]]:
    """List the passes in the order to try them. `output_of` runs a script, for its values.

    Whole statements go first, since each one that goes takes many smaller tries with it.
    """
    of_calls: list[Pass[Draft]] = [expressions.skip_operations, expressions.drop_arguments]
    if output_of:
        of_calls.append(replace_by_values(output_of))
    of_sizes: list[Pass[Draft]] = [expressions.shrink_numbers] if with_numbers else []
    return [
        [structure.keep_the_relevant, structure.drop_unused, structure.drop_statements],
        [structure.unwrap_blocks, structure.inline_functions, expressions.drop_parameters],
        [structure.dissolve_classes, expressions.drop_optional_parameters],
        [*of_sizes, expressions.shrink_lists],
        of_calls,
        [structure.inline_variables, structure.merge_variables],  # last, since they cost names
    ]
