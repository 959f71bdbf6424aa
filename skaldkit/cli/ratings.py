"""The command that merges and cleans raters' files."""

from argparse import Namespace, _SubParsersAction
from pathlib import Path

from skaldkit.errors import FileError, OptionError
from skaldkit.files import as_path


def register(commands: _SubParsersAction) -> None:
    parser = commands.add_parser("ratings", help="merge raters' files, clean them and analyse them")
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="ratings, or folders of them")
    parser.add_argument("-o", "--output", type=Path, metavar="CSV", help="write each video's mean rating")
    parser.add_argument("--merged", type=Path, metavar="CSV", help="write every answer, before cleaning")
    parser.add_argument("--min-videos", type=int, default=1, metavar="N", help="discard raters who saw fewer")
    parser.set_defaults(run=ratings)


def ratings(options: Namespace) -> None:
    from skaldkit.experiments.studies.analysis import agreement, anova, preferences
    from skaldkit.experiments.studies.ratings import clean_ratings, read_ratings
    from skaldkit.tables import write_csv

    targets = [as_path(path).resolve() for path in [options.output, options.merged] if path]
    for target in targets:
        if any(target.is_relative_to(as_path(path).resolve()) for path in options.files):
            raise FileError(f"{target} is among the raters' files. Write the result somewhere else.")
    answers = read_ratings(options.files)
    cleaned = clean_ratings(answers, min_videos=options.min_videos)
    print(cleaned)
    for rater, reason in cleaned.raters.query("not kept")["reason"].items():
        print(f"  discarded {rater}: {reason}")
    analyses = {"Agreement": agreement}
    if (answers["editor"] != "").any():
        analyses |= {"Preferences": preferences, "ANOVA": anova}
    for title, analyse in analyses.items():
        try:
            print(f"\n{title}\n{analyse(cleaned).to_string(float_format='{:.3g}'.format)}")
        except OptionError as error:
            print(f"\n{title}: none. {error}")
    if options.merged:
        print(f"Wrote {write_csv(answers, options.merged)}.")
    if options.output:
        print(f"Wrote {write_csv(cleaned.means, options.output, index=True)}.")
    elif len(cleaned.ratings):
        print(f"\nMeans\n{cleaned.means.to_string(float_format='{:.2f}'.format, max_rows=60)}")
