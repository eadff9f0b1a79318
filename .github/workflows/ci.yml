name: CI

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: '17 2 * * *'
  workflow_dispatch:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 180
    container:
      image: debian:12
      # The MPI tests make their two hosts out of namespaces, and exchange data through shared memory.
      options: --privileged --shm-size=4g
    steps:
      - name: Install git
        run: apt-get update && apt-get install --yes --no-install-recommends git ca-certificates curl bzip2
      - uses: actions/checkout@v4
      - name: Trust the checkout, which belongs to another user
        run: git config --global --add safe.directory "$GITHUB_WORKSPACE"

      - name: The first tier
        if: github.event_name == 'push' || github.event_name == 'pull_request'
        run: .ci/run

      - name: Install micromamba
        if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
        uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Both tiers
        if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
        run: .ci/run all
