# Builds the wheels and the application for Linux, Windows and macOS. It publishes nothing.
name: Build

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  source:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
      - run: pipx run build --sdist
      - uses: actions/upload-artifact@v6
        with:
          name: source
          path: dist/*.tar.gz
      # The application must ship the texts of the GPL and others, and only Linux has them at hand.
      - uses: actions/upload-artifact@v6
        with:
          name: common-licenses
          path: /usr/share/common-licenses

  wheels:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, windows-2025, macos-15]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: python -m pip install cibuildwheel==4.4.0
      # Its settings are in pyproject.toml.
      - run: python -m cibuildwheel --output-dir wheelhouse
      - uses: actions/upload-artifact@v6
        with:
          name: wheels-${{ runner.os }}
          path: wheelhouse/*.whl
          if-no-files-found: error

  application:
    needs: [source, wheels]
    strategy:
      fail-fast: false
      matrix:
        include:
          - os: ubuntu-24.04
            smoke: xvfb-run -a -s '-screen 0 1280x720x24' .venv/bin/python
            built: recordscope
            pack: tar -czf recordscope-linux-x86_64.tar.gz recordscope
          - os: windows-2025
            smoke: .venv/Scripts/python
            built: recordscope
            pack: 7z a recordscope-windows-x86_64.zip recordscope
          - os: macos-15
            smoke: .venv/bin/python
            built: Recordscope.app
            pack: ditto -c -k --keepParent Recordscope.app recordscope-macos-arm64.zip
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11" # constraints.txt holds the versions for this one
      - uses: actions/download-artifact@v6
        with:
          name: wheels-${{ runner.os }}
          path: wheelhouse
      - uses: actions/download-artifact@v6
        with:
          name: common-licenses
          path: build/common-licenses
      - name: Install the system's libraries and the test tools
        run: python packaging/prepare.py --extras dev --xvfb
      - name: Build
        run: python packaging/build_app.py wheelhouse/*-cp311-*.whl
      - name: Try it
        run: ${{ matrix.smoke }} -m tests.packaging.smoke dist/${{ matrix.built }}
      # An artifact keeps neither links nor the right to execute, and an archive does.
      - name: Pack it
        run: ${{ matrix.pack }}
        working-directory: dist
      - uses: actions/upload-artifact@v6
        with:
          name: application-${{ runner.os }}
          path: dist/recordscope-*
          if-no-files-found: error
