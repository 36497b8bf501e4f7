"""The part of the corpus that CI runs: the cases that changed, and a share that rotates."""

import math
import os
import subprocess
from pathlib import Path

from packaging.version import Version

from tfrepro.corpus import list_cases
from tfrepro.corpus.durations import durations
from tfrepro.results.resume import Shard


def git(folder, *words):
    """Its lines, or none outside a repository."""
    return subprocess.run(
        ["git", *words], cwd=folder, capture_output=True, text=True
    ).stdout.splitlines()


def changed_folders(corpus):
    """Those whose code changed since $CORPUS_BASE, origin/main or the commit before."""
    bases = filter(None, [os.environ.get("CORPUS_BASE"), "origin/main", "HEAD~1"])
    forks = (fork for base in bases for fork in git(corpus, "merge-base", "HEAD", base))
    base = next((fork for fork in forks if [fork] != git(corpus, "rev-parse", "HEAD")), "HEAD")
    files = git(corpus, "diff", "--name-only", "--relative", base, "--", "*.py")
    files += git(corpus, "ls-files", "--others", "--exclude-standard", "--", "*.py")
    return {Path(file).parts[0] for file in files}


def sample(corpus, release, seconds):
    """Each commit takes the next share of about so many seconds."""
    cases = list_cases(corpus)
    costs = durations(cases, Version(release))
    count = math.ceil(sum(costs.values()) / seconds)
    commits = int(*git(corpus, "rev-list", "--count", "HEAD"))
    share, changed = Shard(1 + commits % count, count).share_of(costs), changed_folders(corpus)
    return [case.id for case in cases if case.id in share or case.folder.name in changed]
