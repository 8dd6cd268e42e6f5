# This workflow is linted, but has not been run. `.ci/run` is the whole of what a change must pass, on Debian.
name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.14"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 40
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - name: Install
        run: python -m pip install --only-binary ":all:" -c constraints.txt -e ".[dev]"
      - name: Analyse the demo, in one process and in three
        run: |
          engine run basketball --headless -o one
          engine run distributed --headless -o three
          grep made one/shots.csv
          cmp one/track.csv three/track.csv
      - name: Run live
        run: engine run rig --headless --mode live -o live
      # The tests use POSIX signals, terminals and forks.
      - name: Test
        if: runner.os == 'Linux'
        run: pytest -q -n 4 --dist worksteal
