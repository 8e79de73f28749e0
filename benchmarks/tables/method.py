"""Where the results come from."""

from collections import defaultdict

from common import RESULTS

from tables.cells import load


def versions() -> str:
    names = defaultdict(list)
    for path in sorted(RESULTS.rglob("*.json")):
        name = path.relative_to(RESULTS).with_suffix("").as_posix()
        if made_by := load(name).get("versions"):
            names[made_by["emr-gym"]].append(f"`{name}.json`")
    usual = max(names, key=lambda version: len(names[version]))
    others = [f"Version {version} measured {', '.join(names[version])}." for version in sorted(names.keys() - {usual})]
    return " ".join([*others, f"Version {usual} measured {'the other' if others else 'all'} results."])
