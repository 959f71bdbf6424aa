"""Take the pictures under docs/images again, in real JupyterLab: python tools/screenshots.py"""

import runpy
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image, ImageOps

from skaldkit.files import replacing

ROOT = Path(__file__).resolve().parent.parent
MAX_BYTES = 400_000


def save(png: bytes, name: str) -> None:
    picture = ImageOps.expand(Image.open(BytesIO(png)).convert("RGB"), 12, "white")
    with replacing(ROOT / "docs/images" / name) as draft:
        picture.save(draft, optimize=True, quality=90, subsampling=0)
        if draft.stat().st_size >= MAX_BYTES:  # a PNG with many pictures
            picture.point(lambda level: round(level / 5) * 5).save(draft, optimize=True)


def main() -> None:
    jupyterlab = runpy.run_path(str(ROOT / "tests/jupyterlab_driver.py"))["jupyterlab"]
    with TemporaryDirectory() as folder, jupyterlab(Path(folder)) as lab:
        lab.run("import skaldkit as sk\nfrom skaldkit import widgets\nlibrary = sk.sample_library()")
        output = lab.run("sk.assemble(library, sk.sample.script)")
        save(output.locator(".jp-RenderedHTML").screenshot(), "storyboard.png")

        for name, code, clicks in [
            ("browser.jpg", "ShotBrowser(library, 'a cartoon animal', per_page=10)", ["Play shot 0"]),
            ("editor.jpg", "StoryboardEditor(library, sk.sample.script)", ["Select clip 3", "Play clip"]),
        ]:
            output = lab.run(f"widgets.{code}")
            for label in clicks:
                output.locator("button").filter(has_text=label).click()
            lab.wait_until_playing(output.locator("video"))
            save(output.locator(".skald").screenshot(), name)


if __name__ == "__main__":
    main()
