# Builds one abi3 wheel for each platform and the sdist, and tries each wheel. It publishes nothing.
name: wheels

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheel:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-latest, target: x86_64 }
          - { runner: ubuntu-24.04-arm, target: aarch64 }
          - { runner: macos-15-intel, target: x86_64 }
          - { runner: macos-latest, target: aarch64 }
          - { runner: windows-latest, target: x64 }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          args: --release --locked --out dist
          manylinux: "2_28"
          rust-toolchain: "1.100"
      - name: Run the main job from the wheel
        shell: bash
        working-directory: dist
        run: |
          pip install ./*.whl
          printf 'a,b,y\n1,5,2\n2,3,4\n3,8,7\n4,1,8\n5,6,10\n' > rows.csv
          sparsel select rows.csv --target y --size 1 --model model.json --report report.html
          sparsel predict model.json rows.csv
          python -c "
          import numpy, sparsel
          x = numpy.random.default_rng(0).normal(size=(200, 5))
          assert sparsel.select(x, 3 * x[:, 1] + x[:, 4], size=2).selected == ['x1', 'x4']"
      - uses: actions/upload-artifact@v7
        with:
          name: wheel-${{ matrix.runner }}
          path: dist/*.whl

  sdist:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: PyO3/maturin-action@v1
        with:
          command: sdist
          args: --out dist
      - uses: actions/upload-artifact@v7
        with:
          name: sdist
          path: dist/*.tar.gz
