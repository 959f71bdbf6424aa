"""Real JupyterLab on loopback, driven in headless Chromium. Everything here waits for a condition."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import nbformat
from nbformat import v4
from playwright.sync_api import expect, sync_playwright

PATIENCE_MS = 240_000  # the machine may be busy, and a test that passes never waits this long
NOTEBOOK = "window.jupyterapp.shell.currentWidget"


class Lab:
    """One notebook with one kernel. `run` adds a cell to it."""

    def __init__(self, page, folder):
        self.page, self.folder = page, folder

    def run(self, code):
        """Run `code` in a new cell, wait for it to end without an error, and return its output area."""
        cell_id, outputs = self.page.evaluate(
            f"""async code => {{
                const notebook = {NOTEBOOK}.content, model = notebook.model.sharedModel;
                const cell = model.addCell({{cell_type: 'code', source: code}});
                notebook.activeCellIndex = model.cells.length - 1;
                await window.jupyterapp.commands.execute('notebook:run-cell');
                notebook.activeCell.node.dataset.test = cell.id;
                return [cell.id, cell.getOutputs().filter(output => output.output_type === 'error')];
            }}""",
            code,
        )
        assert not outputs, "\n".join(outputs[0]["traceback"])
        return self.page.locator(f'[data-test="{cell_id}"] .jp-Cell-outputArea')

    def value(self, expression):
        """`str(expression)` in the kernel, once it has handled every click made so far."""
        output = self.run(f"print({expression})")
        expect(output).not_to_be_empty()
        return output.inner_text().strip()

    def wait_until_playing(self, video):
        """Return once the clock of a <video> has advanced and it has a picture."""
        self.page.wait_for_function(
            "video => video.currentTime > 0.2 && video.videoWidth > 0", arg=video.element_handle()
        )

    @contextmanager
    def laptop(self):
        """Within this, the page is as large as on a small laptop."""
        before = self.page.viewport_size
        self.page.set_viewport_size({"width": 1280, "height": 680})
        try:
            yield
        finally:
            self.page.set_viewport_size(before)

    def saved(self):
        """Save the notebook as a user would, and return the file's text."""
        self.page.evaluate(f"{NOTEBOOK}.context.save()")
        return (self.folder / "test.ipynb").read_text()


@contextmanager
def jupyterlab(folder: Path):
    """A `Lab` whose files, settings and kernel all live in `folder`."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    assert chromium, "The browser tests need chromium on the PATH."
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    nbformat.write(v4.new_notebook(metadata={"kernelspec": kernel}), folder / "test.ipynb")
    token = secrets.token_hex()
    private = ["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"]
    environment = os.environ | {name: str(folder / f".{name.lower()}") for name in private}
    command = [
        *[sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--expose-app-in-browser"],
        *[
            "--ip=127.0.0.1",
            f"--port={_free_port()}",
            "--LabApp.news_url=",
            "--LabApp.extension_manager=readonly",
        ],
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    _settings(folder / ".jupyter_config_dir/lab/user-settings/@jupyterlab")
    with (folder / ".log").open("w") as log:
        environment["JUPYTER_TOKEN"] = token
        server = subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)
    try:
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=chromium, timeout=PATIENCE_MS)
            page = browser.new_page(viewport={"width": 1280, "height": 1400})
            page.set_default_timeout(PATIENCE_MS)
            expect.set_options(timeout=PATIENCE_MS)
            page.goto(f"{_address(server, folder)}lab/tree/test.ipynb?token={token}")
            page.wait_for_function(
                "window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus === 'idle'"
            )
            page.evaluate("window.jupyterapp.restored.then(() => window.jupyterapp.shell.collapseLeft())")
            yield Lab(page, folder)
    finally:
        server.terminate()  # which also shuts its kernel down
        server.wait()


def _settings(folder):
    """No pop-up over the widgets, and every cell in the page even when it is out of sight."""
    settings = {
        "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
        "notebook-extension/tracker": {"windowingMode": "none"},
    }
    for name, values in settings.items():
        path = folder / f"{name}.jupyterlab-settings"
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps(values))


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def _address(server, folder):
    """Where the server says that it listens, once it does."""
    while "is running at" not in (log := (folder / ".log").read_text()):
        assert server.poll() is None, log
        time.sleep(0.05)
    return json.loads(next(folder.glob(".jupyter_runtime_dir/jpserver-*.json")).read_text())["url"]
