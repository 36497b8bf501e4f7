"""The cases: their marks, their measured results, and how to find them."""

from tfrepro.corpus.cases import Case, find_case, list_cases

__all__ = ["Case", "find_case", "list_cases"]
