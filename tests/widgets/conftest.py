import pytest
from jupyterlab_driver import jupyterlab


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """An editor keeps its work under the working folder."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def lab(tmp_path_factory, sample_library):
    """A notebook in real JupyterLab whose kernel has `sk`, `widgets` and the sample as `library`.

    All browser tests share it. `lab.run(code)` returns the cell's output as a Playwright locator.
    """
    with jupyterlab(tmp_path_factory.mktemp("lab")) as lab:
        imports = "import skaldkit as sk\nfrom skaldkit import experiments, widgets"
        lab.run(f"{imports}\nlibrary = sk.Library({str(sample_library.path)!r})")
        yield lab
