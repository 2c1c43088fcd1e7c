# What takes too long for every push.
name: Weekly

on:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  # The builds that wait, on every case that reaches them.
  tiers:
    strategy:
      fail-fast: false
      matrix:
        tier: [slow, soak]
    runs-on: ubuntu-latest
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: make ${{ matrix.tier }} ARGS=--ignore-pure-and-when

  # A wrong `pure` can hide a failing case from the usual matrix, and not from this one.
  without-pure-and-when:
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: python -m pip install .
      - run: bap-mutants check --ignore-pure-and-when --shard ${{ matrix.shard }}/${{ strategy.job-total }}

  # The server's matrix likewise, and the adapter's variants beneath the server, which `make server` leaves out.
  server:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: python -m pip install .
      - run: bap-mutants --server check --ignore-pure-and-when
      - run: bap-mutants --over-http check
