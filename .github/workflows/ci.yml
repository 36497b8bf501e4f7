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
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # the history chooses the sample of the corpus
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - if: github.event_name != 'schedule'
        run: bash .ci/run
        env:
          CORPUS_BASE: ${{ github.event.before }}
      - if: github.event_name == 'schedule'
        run: pipx run nox -s corpus
