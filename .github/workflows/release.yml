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
          - os: ubuntu-latest
            container: debian:12 # the app needs a glibc as new as its builder's, so an old one
            app: xvfb-run -a dist/ad-viewer/ad-viewer
          - os: windows-latest
            app: dist/ad-viewer/ad-viewer.exe
          - os: macos-latest
            app: "'dist/AD Viewer.app/Contents/MacOS/ad-viewer'"
    runs-on: ${{ matrix.os }}
    container: ${{ matrix.container }}
    defaults:
      run:
        shell: bash
    steps:
      - name: Install the tools, and the libraries that go into the Linux app
        if: matrix.container
        run: >-
          apt-get update && apt-get install --yes --no-install-recommends
          binutils ca-certificates git python-is-python3 python3 xauth xvfb
          fonts-dejavu-core libdbus-1-3 libegl1 libfontconfig1 libgl1 libglib2.0-0
          libxcb-cursor0 libxcb-icccm4 libxcb-keysyms1 libxcb-shape0 libxkbcommon-x11-0
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v6
        if: ${{ !matrix.container }}
        with:
          python-version: "3.12"
      - uses: mamba-org/setup-micromamba@v3
      - run: python packaging/build.py
      - run: ${{ matrix.app }} --self-test
      - uses: actions/upload-artifact@v7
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
      - uses: actions/download-artifact@v8
        with:
          path: files
      - run: >-
          gh release create "$GITHUB_REF_NAME" --draft --repo "$GITHUB_REPOSITORY"
          files/ubuntu*/* files/windows*/*.zip files/macos*/*.dmg
        env:
          GH_TOKEN: ${{ github.token }}
