"""From a release to an interpreter that has it."""

from tfrepro.envs.environment import Environment, open_environment

__all__ = ["Environment", "open_environment"]
