name: CI
on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "43 4 * * 1" # the whole corpus
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # the history chooses the sample of the corpus
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Allow user namespaces, so that both means of containment are tested
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - if: github.event_name != 'schedule'
        run: bash .ci/run
        env:
          TFREPRO_TESTS_NEED_CONTAINMENT: "1" # fail where those tests would skip
          CORPUS_BASE: ${{ github.event.before }}
      - if: github.event_name == 'schedule'
        run: pipx run nox -s corpus
  floors:
    name: The oldest dependencies that are allowed
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: python -m venv .venv && .venv/bin/pip install -q 'nox[uv]' && .venv/bin/nox -s floors
  first-command:
    name: The README's first command, on a runner as it comes
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
      - run: python3 -m venv .venv && .venv/bin/pip install -q 'nox[uv]' && .venv/bin/nox -s triage
      - name: It was contained
        run: .nox/triage/bin/tfrepro doctor --json | jq --exit-status '.no_sandbox == null'
