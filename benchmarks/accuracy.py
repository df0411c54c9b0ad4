"""Train and score the detectors of docs/results.md. Run it again to go on where it stopped."""

import argparse
from pathlib import Path

import torch
from mmengine.config import DictAction
from study.rows import ROWS
from study.runs import add_result, read_results, train_and_score
from study.setups import DATA, run_config
from study.tables import draw_recall, write_tables

RESULTS = Path(__file__).parent / "results" / "accuracy.json"
DOCS = Path(__file__).parents[1] / "docs"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path, help="the folder that holds hit_uav and VOCdevkit")
    parser.add_argument("--data", choices=DATA, default="hit_uav")
    parser.add_argument("--rows", nargs="*", choices=ROWS, default=list(ROWS), metavar="ROW")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    size = "gpu" if torch.cuda.is_available() else "cpu"
    parser.add_argument("--size", choices=["cpu", "gpu"], default=size, help="the schedule")
    parser.add_argument(
        "--json", type=Path, default=RESULTS, help="the default also fills in docs/results.md"
    )
    parser.add_argument("--work-dir", type=Path, default=Path("work_dirs/accuracy"))
    parser.add_argument(
        "--tune", metavar="NAME", help="score on held-out training images, and file it under NAME"
    )
    parser.add_argument(
        "--cfg-options", nargs="+", action=DictAction, default={}, help="what --tune tries"
    )
    args = parser.parse_args()
    if args.cfg_options and not args.tune:
        parser.error("--cfg-options needs --tune, so that each row of the tables is one setting")
    return args


def main() -> None:
    args = parse_arguments()
    for seed in args.seeds:
        for name in args.rows:
            key = f"{args.size}/{args.data}/{name}/{seed}"
            key = f"tuning/{args.tune}/{key}" if args.tune else key
            if key not in read_results(args.json):
                cfg = run_config(ROWS[name], args.root, args.data, args.size, bool(args.tune))
                cfg.merge_from_dict(args.cfg_options)
                result = train_and_score(cfg, seed, args.work_dir / key)
                add_result(args.json, key, result, args.work_dir / "results.lock")
    if args.json == RESULTS:
        write_tables(read_results(RESULTS), DOCS / "results.md")
        draw_recall(read_results(RESULTS), "cpu/hit_uav", DOCS / "figures" / "recall.png")


if __name__ == "__main__":
    main()
