name: Matrix
on:
  schedule:
    - cron: "17 5 * * *" # the nightly alone
  workflow_dispatch:
    inputs:
      releases:
        description: Regular expression for the releases to run
        default: "."
      shards:
        description: Runners for each release (GitHub allows 256 jobs in all)
        default: "1"
permissions:
  contents: read
jobs:
  grid:
    runs-on: ubuntu-latest
    outputs:
      cells: ${{ steps.list.outputs.cells }}
    steps:
      - uses: actions/checkout@v5
      - id: list
        env:
          RELEASES: ${{ inputs.releases || 'nightly' }}
          SHARDS: ${{ inputs.shards || '2' }}
        run: |
          cells=$(pipx run nox --list --json --session matrix |
            jq --compact-output --arg releases "$RELEASES" --argjson shards "$SHARDS" '
              [.[] | select(.call_spec.tf | test($releases))
                   | {session, shard: "\(range(1; $shards + 1))/\($shards)"}]')
          echo "cells=$cells" >> "$GITHUB_OUTPUT"

  run:
    needs: grid
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        include: ${{ fromJSON(needs.grid.outputs.cells) }}
    steps:
      - uses: actions/checkout@v5
      - env:
          SESSION: ${{ matrix.session }}
          SHARD: ${{ matrix.shard }}
        run: pipx run nox --session "$SESSION" -- --shard "$SHARD" --results results.jsonl
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: results-${{ strategy.job-index }}
          path: results.jsonl

  publish:
    needs: run
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v7
        with:
          path: parts
      - run: |
          pipx install .
          mapfile -t parts < <(find parts -name results.jsonl)
          tfrepro results cases "${parts[@]}" --compact \
            -o results.jsonl.gz -o matrix.html -o matrix.md
          cat matrix.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v6
        with:
          name: matrix
          path: |
            results.jsonl.gz
            matrix.html
