#!/bin/sh
# Checks the GitHub workflows with actionlint, which is fetched once if micromamba is there.
set -eu
cd "$(dirname "$0")/.."
tools=$PWD/.venv-actionlint
PATH=$tools/bin:$PATH

if ! command -v actionlint >/dev/null; then
    if ! command -v micromamba >/dev/null; then
        echo "The workflows were not checked: install actionlint, or micromamba to fetch it."
        exit 0
    fi
    fetch() {
        rm -rf "$tools"
        micromamba create --quiet --yes --prefix "$tools" -c conda-forge actionlint=1.7 shellcheck
    }
    fetch || fetch
fi
actionlint .github/workflows/*.yml
echo "The workflows passed actionlint $(actionlint -version | head -n 1)."
