name: Test, build and release

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          # A bundle needs a C library at least as new as its builder's. The container keeps that fixed as runners retire.
          - { os: ubuntu-latest, container: "python:3.11-bookworm" }
          - { os: windows-latest }
          - { os: macos-latest }
    runs-on: ${{ matrix.os }}
    container: ${{ matrix.container }}
    timeout-minutes: 90
    env:
      SIGN_WINDOWS: ${{ github.ref_type == 'tag' && secrets.WINDOWS_SIGN_COMMAND != '' }}
      SIGN_MACOS: ${{ github.ref_type == 'tag' && secrets.MACOS_CERTIFICATE != '' }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        if: runner.os != 'Linux'
        with:
          python-version: "3.11"

      - name: Install a screen
        if: runner.os == 'Linux'
        run: apt-get update && apt-get install -y --no-install-recommends xvfb xauth
      - name: Install NSIS
        if: runner.os == 'Windows'
        run: |
          choco install nsis --no-progress
          echo 'C:\Program Files (x86)\NSIS' >>"$GITHUB_PATH"

      # The tests marked `needs` read exports back with R, LibreOffice, poppler or LaTeX. .ci/run installs those and runs them.
      - name: Test, without the tests that need R, LibreOffice, poppler or LaTeX
        run: |
          python packaging/run.py setup
          python packaging/run.py compile
          python packaging/run.py test -m "not needs"

      - name: Prepare to sign for macOS
        if: runner.os == 'macOS' && env.SIGN_MACOS == 'true'
        env:
          CERTIFICATE: ${{ secrets.MACOS_CERTIFICATE }}
          CERTIFICATE_PASSWORD: ${{ secrets.MACOS_CERTIFICATE_PASSWORD }}
          APPLE_ID: ${{ secrets.APPLE_ID }}
          APPLE_TEAM_ID: ${{ secrets.APPLE_TEAM_ID }}
          APPLE_PASSWORD: ${{ secrets.APPLE_PASSWORD }}
        run: |
          keychain=$RUNNER_TEMP/signing.keychain-db
          password=$(uuidgen)
          security create-keychain -p "$password" "$keychain"
          security set-keychain-settings -t 7200 "$keychain"
          security unlock-keychain -p "$password" "$keychain"
          base64 --decode <<<"$CERTIFICATE" >"$RUNNER_TEMP/signing.p12"
          security import "$RUNNER_TEMP/signing.p12" -k "$keychain" -P "$CERTIFICATE_PASSWORD" -T /usr/bin/codesign
          security set-key-partition-list -S apple-tool:,apple: -k "$password" "$keychain" >/dev/null
          security list-keychains -d user -s "$keychain" login.keychain-db
          xcrun notarytool store-credentials regsel \
            --apple-id "$APPLE_ID" --team-id "$APPLE_TEAM_ID" --password "$APPLE_PASSWORD"
          echo "REGSEL_SIGNING_IDENTITY=Developer ID Application" >>"$GITHUB_ENV"
          echo "REGSEL_NOTARY_PROFILE=regsel" >>"$GITHUB_ENV"

      - name: Build
        env:
          REGSEL_SIGN_COMMAND: ${{ env.SIGN_WINDOWS == 'true' && secrets.WINDOWS_SIGN_COMMAND || '' }}
        run: python packaging/run.py build

      - name: Self-test the archive
        if: runner.os == 'Linux'
        run: |
          tar -xf dist/RegSel-*.tar.xz -C "$RUNNER_TEMP"
          cd "$RUNNER_TEMP"
          xvfb-run --auto-servernum --server-args="-screen 0 1440x900x24" RegSel/regsel self-test
      - name: Install, self-test, upgrade and uninstall
        if: runner.os == 'Windows'
        run: python packaging/windows/try_downloads.py
      - name: Self-test the disk image
        if: runner.os == 'macOS'
        run: |
          hdiutil attach dist/RegSel-*.dmg -mountpoint "$RUNNER_TEMP/image"
          cd "$RUNNER_TEMP"
          image/RegSel.app/Contents/MacOS/regsel-desktop self-test
          image/RegSel.app/Contents/MacOS/regsel --version

      - name: Build the wheel
        if: runner.os == 'Linux'
        run: python -m pip wheel --no-deps --wheel-dir dist .
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ runner.os }}
          path: |
            dist/RegSel-*
            dist/*.whl
          if-no-files-found: error

  release:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - name: Attach the downloads to a draft release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum RegSel-* ./*.whl >SHA256SUMS
          gh release view "$GITHUB_REF_NAME" || gh release create "$GITHUB_REF_NAME" --draft --generate-notes
          gh release upload "$GITHUB_REF_NAME" ./* --clobber
