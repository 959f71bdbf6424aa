import pandas as pd
import pytest

from skaldkit import experiments as ex
from skaldkit.cli import main
from skaldkit.errors import OptionError

RESULTS = pd.DataFrame(
    {"data": "tv", "task": "stock", "method": ["base", "50% a_b|<i>"], "metric": "R@1", "tasks": 9}
    | {"value": [0.5, 0.25], "low": [0.4, 0.2], "high": [0.6, 0.3]}
    | {"difference": [0, -0.25], "difference_low": [0, -0.5], "difference_high": [0, 0.01]}
)


def test_a_table_in_markdown_keeps_names_as_text():
    assert ex.paper_table(RESULTS, metrics="R@1", digits=2).splitlines() == [
        "| method | R@1 | R@1, paired difference |",
        "| --- | --- | --- |",
        "| base | 0.50 (0.40 to 0.60) |  |",
        r"| 50% a\_b\|&lt;i> | 0.25 (0.20 to 0.30) | -0.25 (-0.50 to +0.01) |",
    ]


def test_a_table_in_latex_has_a_column_for_each_task():
    both = pd.concat([RESULTS, RESULTS.assign(task="own", low=float("nan"))])
    lines = ex.paper_table(both, "latex", metrics="R@1", differences=False, digits=2).splitlines()
    assert lines[:3] == [r"\begin{tabular}{lcc}", r"\toprule", r"method & stock R@1 & own R@1 \\"]
    assert lines[5] == r"50\% a\_b\textbar{}\textless{}i\textgreater{} & 0.25 (0.20 to 0.30) & 0.25 \\"
    with pytest.raises(OptionError, match="same names"):
        ex.paper_table(pd.concat([RESULTS] * 2), metrics="R@1")


def test_the_command_line_writes_a_sweep_for_a_paper(tmp_path):
    data = ex.simulated(24, 20).save(tmp_path / "data.safetensors")
    assert (
        main(f"sweep default beam_size=1,2 --data {data} --task easy --count 4 -o {tmp_path}/a.tex".split())
        == 0
    )
    assert r"beam\_size & R@1 & IoU \\" in (tmp_path / "a.tex").read_text()
