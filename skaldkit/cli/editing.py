"""Commands that turn a script into a video."""

from argparse import Namespace, _SubParsersAction
from pathlib import Path

from skaldkit.cli import cmve, footage, output


def register(commands: _SubParsersAction) -> None:
    parser = commands.add_parser("demo", help="make a video from the sample footage and script")
    output.add_output_options(parser, default="demo.mp4")
    parser.set_defaults(run=demo, subtitles="srt")

    parser = commands.add_parser("assemble", help="make a video or a timeline from a library and a script")
    footage.add_library_options(parser)
    parser.add_argument("script", type=Path, help="a text file, with any [queries] and [directions: ]")
    group = parser.add_argument_group("choosing shots")
    group.add_argument(
        "--shots-per-sentence", type=int, metavar="N", help="default: as many as its time needs"
    )
    group.add_argument(
        "--shot-length",
        type=float,
        dest="shot_length_s",
        metavar="SECONDS",
        help="default: the style's, or 4",
    )
    group.add_argument(
        "--order", choices=["auto", "footage", "free"], help="follow the order of shooting (default: auto)"
    )
    group.add_argument("--allow-repeats", action="store_true", help="let a shot be used more than once")
    group.add_argument("--scorer", type=Path, metavar="FILE", help="a saved coherence scorer")
    group.add_argument("--beam-size", type=int, metavar="N", help="default: 20")
    group.add_argument("--text-weight", type=float, metavar="W", help="text against coherence (default: 4)")
    cmve.add_style_options(parser)
    footage.add_selection_options(parser)
    output.add_timing_options(parser)
    output.add_output_options(parser)
    parser.set_defaults(run=assemble)


def assemble(options: Namespace) -> None:
    from skaldkit.script import read_script

    output.check_output(options)
    read_script(options.script)  # before the slow imports
    library = footage.open_library(options)

    from skaldkit.editing.assemble import assemble

    names = [
        "order",
        "shots_per_sentence",
        "shot_length_s",
        "allow_repeats",
        "scorer",
        "beam_size",
        "text_weight",
    ]
    given = {name: value for name in names if (value := getattr(options, name)) is not None}
    given |= cmve.style_options(options)
    edit = assemble(
        library, options.script, **given, **footage.selection(options), **output.timing_options(options)
    )
    print(edit.as_text())
    output.write_output(edit, options)


def demo(options: Namespace) -> None:
    output.check_output(options)

    from skaldkit.data import sample
    from skaldkit.editing.assemble import assemble
    from skaldkit.footage.library import sample_library
    from skaldkit.speech.piper import voice_available

    edit = assemble(sample_library(), sample.script, narrate=voice_available())
    print(edit.as_text())
    output.write_output(edit, options)
    print(f"The footage's credits are in {sample.credits}")
