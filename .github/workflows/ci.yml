name: CI
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: constraints.txt
      - run: bash .ci/run
        env:
          TORCH: cpu

  # A short selection on the other systems, the newest Python, and the lowest versions that pyproject.toml allows.
  elsewhere:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, python: "3.11", resolution: lowest-direct }
          - { os: ubuntu-latest, python: "3.14", resolution: highest }
          - { os: macos-latest, python: "3.13", resolution: highest }
          - { os: windows-latest, python: "3.13", resolution: highest }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ matrix.python }}
      - run: pip install uv
      - run: uv pip install --system --torch-backend cpu --resolution ${{ matrix.resolution }} --editable .
      - run: nca-props check --profile quick
      - run: nca-props check maze-bfs --profile quick
      - run: pytest tests/cli/test_project.py tests/report/test_store.py tests/model tests/test_reference.py
