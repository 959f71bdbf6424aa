"""Commands that curate data, and train, evaluate and ablate scorers."""

import json
from argparse import ArgumentParser, ArgumentTypeError, Namespace, _SubParsersAction
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

from skaldkit.cli.footage import cluster_client
from skaldkit.errors import FileError, OptionError, warn_unused

if TYPE_CHECKING:
    import pandas as pd

    from skaldkit.coherence.configs import Config
    from skaldkit.experiments.data.dataset import Dataset
    from skaldkit.experiments.tasks import Tasks

RECIPES = ["relational", "lca"]
TYPESET = {".md": "markdown", ".tex": "latex"}
_LIMITS = ["fewest_takes", "most_talking", "shortest_s", "least_motion", "most_text", "low_variance_share"]


def register(commands: _SubParsersAction) -> None:
    parser = commands.add_parser(
        "curate", help="filter a library into a data set for training and evaluation"
    )
    parser.add_argument("library", type=Path, metavar="LIB")
    parser.add_argument("-o", "--output", type=Path, metavar="DATA.safetensors", help="else only report")
    for name in _LIMITS:
        parser.add_argument(f"--{name.replace('_', '-')}", type=float, metavar="N", help="see docs/data.md")
    parser.add_argument("--views", type=int, default=2, help="pixel augmentations of each shot (default: 2)")
    parser.add_argument("--test-share", type=float, default=0.1, help="of the videos (default: 0.1)")
    parser.add_argument("--caption-shots", action="store_true", help="add model-labelled captions")
    parser.set_defaults(run=_curate)

    parser = commands.add_parser("train", help="train the default scorer's recipe or the paper's")
    parser.add_argument("recipe", choices=RECIPES)
    _add_data_options(parser)
    _add_config_options(parser)
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        dest="run_folder",
        metavar="FOLDER",
        help="for logs, checkpoints and the scorer",
    )
    parser.add_argument("--start-from", metavar="SCORER", help='fine-tune this one, or "default"')
    parser.add_argument("--ratings", type=Path, metavar="FILE.csv", help="with the columns shots and rating")
    parser.add_argument("--devices", type=int, default=1, help="more than one uses DDP (default: 1)")
    parser.set_defaults(run=_train)

    parser = commands.add_parser("tasks", help="freeze evaluation tasks to a file")
    _add_task_options(parser)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="TASKS.jsonl")
    parser.set_defaults(run=_tasks)

    parser = commands.add_parser("evaluate", help="compare scorers with the baselines")
    parser.add_argument(
        "scorers", nargs="*", metavar="SCORER", help="files or run folders (default: default)"
    )
    _add_task_options(parser)
    parser.add_argument("--beam-size", type=int, default=20)
    parser.add_argument("--text-weight", type=float, default=4.0)
    parser.add_argument("--text-rule", choices=["mean", "newest"], default="mean")
    parser.add_argument(
        "--versus", default="whitened cosine", help="give paired differences from this method"
    )
    parser.add_argument("-o", "--output", type=Path, metavar="FILE.csv", help="or .md or .tex, for a paper")
    parser.set_defaults(run=_evaluate)

    parser = commands.add_parser("sweep", help="evaluate every combination of some settings")
    parser.add_argument(
        "subject", metavar="SCORER", help='a scorer, "default", or a recipe: relational or lca'
    )
    parser.add_argument("grid", nargs="+", type=_setting, metavar="NAME=A,B", help="such as beam_size=1,5,20")
    _add_task_options(parser)
    _add_config_options(parser)
    parser.add_argument("--seeds", type=int, nargs="+", help="of a recipe (default: 0 1 2)")
    parser.add_argument("--cache", type=Path, metavar="FOLDER", help="where finished runs are kept")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="a Dask scheduler whose workers see the cache")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE.csv", help="or .md or .tex, for a paper")
    parser.set_defaults(run=_sweep)


def _add_data_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--data",
        default="tv",
        help="tv (the default), msrvtt, simulated, a file from curate, a library, or a folder of .npy or VSPD files",
    )
    parser.add_argument("--download", action="store_true", help="fetch tv or msrvtt if it is not here")


def _add_task_options(parser: ArgumentParser) -> None:
    _add_data_options(parser)
    parser.add_argument(
        "--task",
        default="stock",
        help="stock (the default), own, order, easy, caption, one-caption, or a file",
    )
    parser.add_argument("--count", type=int, help="how many tasks (default: 600, or all in the file)")
    parser.add_argument("--split", choices=["test", "train", "all"], default="test")
    parser.add_argument("--task-seed", type=int, default=0)


def _add_config_options(parser: ArgumentParser) -> None:
    parser.add_argument("--quick", action="store_true", help="a small size that trains in seconds")
    parser.add_argument(
        "--set", type=_setting, action="append", default=[], metavar="NAME=VALUE", help="see docs/training.md"
    )


def _setting(text: str) -> tuple[str, list[Any]]:
    def parsed(value: str) -> Any:
        try:
            return json.loads(value)
        except ValueError:
            return value.strip()

    name, _, values = text.partition("=")
    if not values:
        raise ArgumentTypeError(f"{text!r} has no value. Write it as NAME=VALUE.")
    return name.strip().replace("-", "_"), [parsed(value) for value in values.split(",")]


def _config(recipe: str, options: Namespace) -> Config:
    from skaldkit.coherence.configs import LCAConfig, RelationalConfig

    if many := [name for name, values in options.set if len(values) > 1]:
        raise OptionError(f"--set {many[0]} has several values. Give one, with a point for decimals.")
    kind: Any = LCAConfig if recipe == "lca" else RelationalConfig
    return (kind.quick() if options.quick else kind()).but(
        **{name: values[0] for name, values in options.set}
    )


def _data(options: Namespace, recipe: str | None = None) -> Dataset:
    from skaldkit.experiments.data.sources import load_dataset

    return load_dataset(options.data, download=options.download, views=2 if recipe == "lca" else 0)


def _scorer(name: str) -> Any:
    from skaldkit.coherence import load_scorer

    return load_scorer(None if name == "default" else name)


def _tasks_of(data: Dataset, options: Namespace) -> Tasks:
    from skaldkit.experiments.tasks import Tasks, make_tasks

    if Path(options.task).suffix:
        return Tasks.load(options.task, data)[: options.count]
    count = 600 if options.count is None else options.count
    return make_tasks(data, options.task, count, split=options.split, seed=options.task_seed)


def _report(table: pd.DataFrame, output: Path | None) -> None:
    from skaldkit.experiments.results import paper_table
    from skaldkit.files import replacing
    from skaldkit.tables import write_csv

    first = table.iloc[0]
    print(
        f"{first.tasks:,} {first.task} tasks from {first.videos} videos of {first.data}, with 95% intervals"
    )
    shown = table.drop(columns=["data", "task", "tasks", "videos"]).sort_values("metric", kind="stable")
    print(shown.to_string(index=False, na_rep="", float_format="{:.3f}".format))
    if output and output.suffix.lower() in TYPESET:
        with replacing(output) as draft:
            draft.write_text(paper_table(table, TYPESET[output.suffix.lower()]) + "\n", encoding="utf-8")
        print(f"Wrote {output}")
    elif output:
        print(f"Wrote {write_csv(table, output)}")


def _curate(options: Namespace) -> None:
    from skaldkit.experiments.data.captions import caption_shots, with_captions
    from skaldkit.experiments.data.curation import curate
    from skaldkit.footage.library import Library

    library = Library(options.library, create=False)
    curation = curate(
        library, **{name: value for name in _LIMITS if (value := getattr(options, name)) is not None}
    )
    print(curation.report.to_string())
    if options.output:
        data = curation.dataset(views=options.views, test_share=options.test_share)
        if options.caption_shots:
            data = with_captions(data, shots=caption_shots(library, data.shots.shot_id), model_labelled=True)
        print(f"{data.summary().to_string()}\nWrote {data.save(options.output)}")


def _train(options: Namespace) -> None:
    from tqdm.auto import tqdm

    from skaldkit.coherence.fitting import Progress
    from skaldkit.experiments.training import train

    config, data = _config(options.recipe, options), _data(options, options.recipe)
    with tqdm(unit="step", leave=False, disable=None, delay=1) as bar:

        def show(progress: Progress) -> None:
            bar.total = progress.steps
            bar.set_description(f"{progress.stage}, loss {progress.losses['loss']:.3f}", refresh=False)
            bar.update(progress.step - bar.n)

        run = train(
            config,
            data,
            ratings=_ratings(options.ratings, data) if options.ratings else None,
            start_from=_scorer(options.start_from) if options.start_from else None,
            folder=options.run_folder,
            progress=show,
            devices=options.devices,
        )
    if run.saved:
        print(f"Wrote {run.saved}, trained on {run.scorer.trained_on}.")


def _ratings(path: Path, data: Dataset) -> tuple[list[Any], list[float]]:
    """`shots` holds a sequence's shot ids with spaces between them, or its row numbers if the data has no ids."""
    from skaldkit.tables import read_table

    rows = {str(name): row for row, name in enumerate(data.shots.get("shot_id", data.shots.index))}
    sequences, values = [], []
    for line, entry in read_table(path, ["shots", "rating"]).iterrows():
        try:
            sequences.append(data.embeddings[[rows[name] for name in str(entry.shots).split()]])
            values.append(float(str(entry.rating).replace(",", ".")))
        except KeyError as error:
            raise FileError(
                f"Line {line} of {path} names {error}, which is no shot of {data.name}."
            ) from error
        except ValueError as error:
            raise FileError(
                f"Line {line} of {path} has the rating {entry.rating!r}. Write 1 to 5."
            ) from error
    return sequences, values


def _tasks(options: Namespace) -> None:
    tasks = _tasks_of(_data(options), options)
    print(f"Wrote {tasks.save(options.output)}: {tasks}")


def _evaluate(options: Namespace) -> None:
    from skaldkit.experiments.evaluation import evaluate

    scorers = {name: _scorer(name) for name in options.scorers or ["default"]}
    settings = {name: getattr(options, name) for name in ["beam_size", "text_weight", "text_rule", "versus"]}
    _report(evaluate(_tasks_of(_data(options), options), scorers, progress=True, **settings), options.output)


def _sweep(options: Namespace) -> None:
    from skaldkit.experiments.sweeps import sweep

    subject = _config(options.subject, options) if options.subject in RECIPES else _scorer(options.subject)
    if options.subject not in RECIPES:
        unused = {"--set": options.set or None, "--quick": options.quick or None, "--seeds": options.seeds}
        warn_unused("on a scorer that is trained already", **unused)
    data = _data(options, options.subject)
    tasks = _tasks_of(data, options)
    with ExitStack() as stack:
        client = stack.enter_context(cluster_client(options.scheduler)) if options.scheduler else None
        given = {
            "data": data,
            "seeds": options.seeds or [0, 1, 2],
            "executor": client,
            "cache": options.cache,
        }
        _report(sweep(tasks, subject, **given, **dict(options.grid)), options.output)
