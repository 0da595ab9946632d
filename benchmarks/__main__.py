import argparse
import importlib
import platform
import sys
from pathlib import Path

from anyclust.report import report

from .harness import Run

FAMILIES = [
    *("kmeans", "mixture", "pca", "quantizer", "scores", "distances", "selection", "hierarchy", "categories"),
    *("scale", "svm", "density", "calls", "gpu-kmeans", "gpu-mixture"),
]


def processor_name():
    listing = Path("/proc/cpuinfo")
    lines = listing.read_text().splitlines() if listing.exists() else []
    return next((line.partition(": ")[2] for line in lines if line.startswith("model name")), platform.processor())


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description="Time anyclust beside its peers.")
    parser.add_argument("family", choices=[*FAMILIES, "all"])
    parser.add_argument("sections", nargs="*", help="by default, all of the family's")
    parser.add_argument(
        "--data", type=Path, help="a folder of .npz files, each with X and perhaps labels y, or .csv tables"
    )
    parser.add_argument("--seed", type=int, default=0, help="for generated shapes and for starts")
    parser.add_argument("--dry-run", action="store_true", help="toy sizes, to check that the benchmark works")
    parser.add_argument("--only", action="append", default=[], help="of the calls, those with this in their name")
    arguments = parser.parse_intermixed_args()
    if arguments.family == "all" and arguments.sections:
        parser.error("sections belong to one family")
    run = Run(arguments.data, arguments.seed, arguments.dry_run, arguments.only)
    print(report(), processor_name(), sep="\n")
    for family in FAMILIES if arguments.family == "all" else [arguments.family]:
        sections = importlib.import_module("." + family.replace("-", "_"), __package__).SECTIONS
        if unknown := set(arguments.sections) - set(sections):
            parser.error(f"no section {', '.join(unknown)}; there are {', '.join(sections)}")
        for name in arguments.sections or sections:
            print(f"\n## {family} {name}\n\n{sections[name].__doc__}\n")
            sections[name](run)
    for failure in run.failures:
        print("CHECK FAILED:", failure, file=sys.stderr)
    return bool(run.failures)


if __name__ == "__main__":
    sys.exit(main())
