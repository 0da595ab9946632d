name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  cpu:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      matrix:
        python: ["3.11", "3.13"]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: ci/cpu

  # Optional: set the repository variable GPU_RUNNER to the label of a runner with a CUDA 12 GPU.
  # It never runs a pull request's code.
  gpu:
    if: vars.GPU_RUNNER != '' && github.event_name == 'push'
    runs-on: ${{ vars.GPU_RUNNER }}
    timeout-minutes: 20
    continue-on-error: true
    steps:
      - uses: actions/checkout@v4
      - run: ci/setup test,cuda12
      - run: PYTHON=.venv/bin/python ci/gpu
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: gpu-report
          path: reports/
