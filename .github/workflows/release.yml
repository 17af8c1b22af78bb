# Builds the app on three systems and attaches the files to a draft release.
# This workflow has never been run. See docs/install.md for what has.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - os: ubuntu-22.04 # the oldest on offer, so that the app runs on the most systems
            app: xvfb-run -a dist/ad-viewer/ad-viewer
          - os: windows-latest
            app: dist/ad-viewer/ad-viewer.exe
          - os: macos-latest
            app: "'dist/AD Viewer.app/Contents/MacOS/ad-viewer'"
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - uses: mamba-org/setup-micromamba@v2
      - name: Install the libraries that go into the Linux app
        if: runner.os == 'Linux'
        run: >-
          sudo apt-get update && sudo apt-get install --yes xvfb libegl1 libgl1 libxcb-cursor0
          libxcb-icccm4 libxcb-keysyms1 libxcb-shape0 libxkbcommon-x11-0
      - run: python packaging/build.py
      - run: ${{ matrix.app }} --self-test
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.os }}
          path: |
            dist/*.tar.gz
            dist/*.deb
            dist/*.zip
            dist/*.dmg
            dist/*.whl

  release:
    needs: build
    if: startsWith(github.ref, 'refs/tags/')
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: files
      - run: >-
          gh release create "$GITHUB_REF_NAME" --draft --repo "$GITHUB_REPOSITORY"
          files/ubuntu*/* files/windows*/*.zip files/macos*/*.dmg
        env:
          GH_TOKEN: ${{ github.token }}
