"""Commands that describe footage and learn a style, and the options with which `assemble` follows one."""

from argparse import ArgumentParser, Namespace, _ArgumentGroup, _SubParsersAction
from pathlib import Path
from typing import Any

from skaldkit.cli import footage
from skaldkit.errors import FileError, OptionError, needs_extra

_VISION = ("people", "face_models", "scene_labels", "backbone")
_STYLE = ("method", "style", "max_shots_per_sentence", "min_shot_s", "min_video_s", "max_videos", *_VISION)


def register(commands: _SubParsersAction) -> None:
    parser = commands.add_parser("describe", help="tell a library what its videos show, and who is in them")
    footage.add_library_options(parser)
    parser.add_argument(
        "catalogue",
        type=Path,
        nargs="?",
        help="CSV or JSON Lines of file, description and optionally people; without one, list what is known",
    )
    parser.set_defaults(run=describe)

    parser = commands.add_parser("learn-style", help="learn an editing style from finished videos")
    parser.add_argument("references", nargs="+", type=Path, metavar="VIDEO")
    parser.add_argument(
        "--script", type=Path, action="append", metavar="FILE", help="text, .srt or .vtt; one for each video"
    )
    parser.add_argument("--cast", action="append", default=[], metavar="NAME", help="somebody in the videos")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="STYLE.json")
    parser.add_argument("--plot", type=Path, metavar="FILE.png", help="draw the style beside the paper's")
    _add_vision_options(parser.add_argument_group("looking at clips"))
    parser.set_defaults(run=learn_style)


def add_style_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("editing in a style")
    add = group.add_argument
    add("--method", choices=["skald", "cmve"], help="default: skald, which a --style guides")
    add("--style", metavar="STYLE.json", help="from learn-style, or news (the default of cmve)")
    add("--max-shots-per-sentence", type=_number_or_style, metavar="N", help="a number, or style")
    add("--min-shot", type=float, dest="min_shot_s", metavar="SECONDS", help="leave out shorter shots")
    add("--min-video", type=float, dest="min_video_s", metavar="SECONDS", help="leave out shorter videos")
    add("--max-videos", type=int, metavar="N", help="consider only the videos that suit the script best")
    _add_vision_options(group)


def style_options(options: Namespace) -> dict[str, Any]:
    """The keywords for `assemble` or `learn_style`, of those options that were given."""
    return {name: value for name in _STYLE if (value := getattr(options, name, None)) is not None}


def describe(options: Namespace) -> None:
    from skaldkit import cmve

    library = footage.open_library(options)
    if options.catalogue is None:
        for video in cmve.descriptions(library).itertuples():
            people = f" [{'; '.join(video.people)}]" if video.people else ""
            print(f"{video.path}: {video.description or '(no description)'}{people}")
        return
    report = cmve.describe(library, options.catalogue, warn=False)
    print(report)
    if not report.described:
        raise FileError(f"No row of {options.catalogue} names a video of {options.library}. Check its files.")


def learn_style(options: Namespace) -> None:
    if options.output.suffix.lower() != ".json":
        raise OptionError(f"A style is saved as JSON, so {options.output} must end in .json.")
    if options.plot:
        if options.plot.suffix.lower() not in {".png", ".svg", ".pdf"}:
            raise OptionError(f"The plot {options.plot} must end in .png, .svg or .pdf.")
        with needs_extra("lab", "Plotting a style"):
            from skaldkit.widgets.style_plots import plot_style

    from skaldkit import cmve
    from skaldkit.files import replacing

    style = cmve.learn_style(options.references, options.script, cast=options.cast, **style_options(options))
    print(style.to_series().to_string(float_format="{:.2f}".format))
    print(f"Wrote {style.save(options.output)}")
    if options.plot:
        with replacing(options.plot) as draft:
            plot_style(style).savefig(draft)
        print(f"Wrote {options.plot}")


def _add_vision_options(group: _ArgumentGroup) -> None:
    add = group.add_argument
    add("--people", type=Path, metavar="FOLDER", help="a gallery: a folder of portraits for each person")
    add("--face-models", type=Path, metavar="FOLDER", help="dlib's weights (default: SKALDKIT_FACE_MODELS)")
    add("--scene-labels", type=Path, metavar="FILE", help="your own vocabulary, a label a line")
    add("--backbone", metavar="NAME", help="for perceptual similarity: resnet18 (the default) or alexnet")


def _number_or_style(text: str) -> int | str:
    return text if text == "style" else int(text)
