import os

import pytest
from hypothesis import settings

import skaldkit as sk

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["SKALDKIT_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))


@pytest.fixture(scope="session")
def sample_library(tmp_path_factory):
    """The packaged sample, indexed once. Tests must not change it."""
    library = sk.Library(tmp_path_factory.mktemp("sample") / "sample.library")
    library.add(sk.sample.footage, progress=False)
    return library
