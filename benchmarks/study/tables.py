"""The study's tables, written between the markers in docs/results.md, and its recall figure."""

import re
import statistics
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from tabulate import tabulate

from mmcrpn.files import atomic_write
from study.rows import HEADLINE, ROWS, TABLES
from study.setups import PROPOSAL_COUNTS

MARKED = re.compile(r"(<!-- (\S+) (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)


def runs_of(results: dict[str, Any], prefix: str) -> list[dict[str, Any]]:
    return [result for key, result in results.items() if key.startswith(f"{prefix}/")]


def spread(values: Iterable[float]) -> str:
    """The mean and standard deviation, in points."""
    points = [100 * value for value in values]
    mean = f"{statistics.mean(points):.1f}"
    return f"{mean} ± {statistics.stdev(points):.1f}" if len(points) > 1 else mean


def table(results: dict[str, Any], setup: str, names: Iterable[str]) -> str:
    rows = []
    for name in names:
        if runs := runs_of(results, f"{setup}/{name}"):
            rejected = [run["rejected"][-1] for run in runs if "rejected" in run]
            scores = [spread(run[key] for run in runs) for key in ("ap50", "recall@100")]
            rows.append(
                [ROWS[name].title, len(runs), *scores, spread(rejected) if rejected else ""]
            )
        else:
            rows.append([ROWS[name].title, 0, "not measured", "", ""])
    header = ["Detector", "Seeds", "AP50", "Recall at 100 proposals", "Anchors rejected"]
    return tabulate(rows, header, "github", disable_numparse=True)


def write_tables(results: dict[str, Any], page: Path) -> None:
    """A marker names a size and data set, such as cpu/hit_uav, and one of `TABLES`."""

    def fill(found: re.Match[str]) -> str:
        return f"{found[1]}{table(results, found[2], TABLES[found[3]])}\n{found[4]}"

    text = MARKED.sub(fill, page.read_text(encoding="utf-8"))
    with atomic_write(page) as file:
        file.write(text.encode())


def draw_recall(results: dict[str, Any], setup: str, path: Path) -> None:
    figure = Figure((6.4, 4), dpi=110, layout="constrained")
    axes = figure.subplots()
    for name, row in HEADLINE.items():
        if runs := runs_of(results, f"{setup}/{name}"):
            curves = [[100 * run[f"recall@{count}"] for run in runs] for count in PROPOSAL_COUNTS]
            axes.plot(PROPOSAL_COUNTS, list(map(statistics.mean, curves)), "o-", label=row.title)
            axes.fill_between(
                PROPOSAL_COUNTS, list(map(min, curves)), list(map(max, curves)), alpha=0.2
            )
    axes.set(xscale="log", xlabel="Proposals for each image", ylabel="Objects found at IoU 0.5, %")
    axes.set_xticks(PROPOSAL_COUNTS, list(map(str, PROPOSAL_COUNTS)))
    axes.grid(alpha=0.3)
    axes.legend()
    with atomic_write(path) as file:
        figure.savefig(file, format="png")
