"""Evidence on the bookings against the number of customers, mixed and not, for a network that was trained at 8."""

import argparse
from pathlib import Path

from common import RESULTS, finish

from emr_agents import benchmark

RULES = ("fifo", "specifics", "settled")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("network", help="a run's folder")
    parser.add_argument("--out", type=Path, default=RESULTS / "customers.json")
    options = parser.parse_args()
    rows = []
    for interleave in (False, True):
        for customers in (4, 8, 16, 32):
            arguments = {"customers": customers, "interleave": interleave}
            policies = [*RULES, {"EMR-Transformer": options.network}]
            for row in benchmark("BudgetQA-SGD-v0", policies, score="evidence", **arguments)["results"]:
                rows.append(
                    arguments
                    | {"policy": row["policy"], "mean": row["metrics"]["evidence"], "ci95": row["ci95"]["evidence"]}
                )
    finish(options.out, {"rows": rows}, [list(map(str, row.values())) for row in rows])


if __name__ == "__main__":
    main()
