import shutil
from importlib.util import find_spec
from pathlib import Path

import pytest

import skaldkit as sk
from skaldkit.cmve import Vision, shot_metadata


@pytest.fixture(scope="session")
def examined(sample_library, tmp_path_factory):
    """The sample, with the metadata of every shot kept."""
    library = sk.Library(shutil.copytree(sample_library.path, tmp_path_factory.mktemp("cmve") / "library"))
    shot_metadata(library, library.shots, Vision(progress=False))
    return library


@pytest.fixture
def library(examined, tmp_path):
    """A copy that a test may change."""
    return sk.Library(shutil.copytree(examined.path, tmp_path / "copy.library"))


@pytest.fixture(scope="session")
def face_models():
    """Installed by tools/install_models.py."""
    return Path(find_spec("face_recognition_models").origin).parent / "models"
