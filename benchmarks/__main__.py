"""Run benchmarks and print each piece of work beside its peers: python -m benchmarks [NAME...]"""

import argparse
from importlib import import_module

from benchmarks.measuring import isolated

NAMES = [
    "indexing",
    "detection",
    "skimming",
    "embeddings",
    "assembling",
    "stories",
    "seeing",
    "following",
    "scale",
    "beam",
    "training",
    "rendering",
    "cmve",
    "widgets",
    "features",
]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(NAMES)} (default: all)")
    for name in parser.parse_args().names or NAMES:
        table, peak_mb = isolated(import_module(f"benchmarks.{name}").run)
        print(f"\n{name} (at most {peak_mb:,} MB in all)")
        print(table.to_string(index=False, na_rep="", float_format="{:.4g}".format), flush=True)
