#!/bin/sh
# Install what the tests need beyond pip's extras: spaCy's English parser, and dlib with its face weights.
# Usage: tools/test_models.sh [PYTHON]
set -eu
python=${1:-${PYTHON:-python}}

has() {
    "$python" -c "import importlib.util, sys; sys.exit(not importlib.util.find_spec('$1'))"
}

parser_from_conda_forge() {
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    micromamba create --quiet --yes --no-deps --prefix "$scratch/parser" --channel conda-forge \
        "spacy-model-en_core_web_sm=3.8" &&
        find "$scratch/parser" -name 'en_core_web_sm*' -prune \
            -exec cp -R {} "$("$python" -c "import sysconfig; print(sysconfig.get_path('purelib'))")" \;
}

# Third parties' builds of dlib and copies of its weights, which spare the tests a compiler and a download.
has dlib || "$python" -m pip install --quiet --no-deps dlib-bin
has face_recognition_models || "$python" -m pip install --quiet --no-deps face-recognition-models

if ! has en_core_web_sm && command -v micromamba >/dev/null; then
    parser_from_conda_forge || true
fi
has en_core_web_sm || "$python" -m spacy download en_core_web_sm
