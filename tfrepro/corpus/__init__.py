"""The cases, and the running of cases and scripts on releases."""

from tfrepro.corpus.cases import Case, find_case, list_cases

__all__ = ["Case", "find_case", "list_cases"]
