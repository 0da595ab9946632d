"""A pytest plugin that runs scikit-learn's and SciPy's installed tests with our names in place of theirs.

Only tests that call our code count. Those in `ledger.toml` must fail, and every other must pass. A listed test that
fails only over a private name or the words of a message is run again, adapted, and must then pass.
"""

import importlib
import re
import sys
import tomllib
from collections import Counter
from pathlib import Path

import pytest
from adapters import ADAPTERS

import anyclust

CLUSTER_SCORES = [
    *("adjusted_mutual_info_score", "adjusted_rand_score", "calinski_harabasz_score", "completeness_score"),
    *("contingency_matrix", "davies_bouldin_score", "fowlkes_mallows_score", "homogeneity_completeness_v_measure"),
    *("homogeneity_score", "mutual_info_score", "normalized_mutual_info_score", "pair_confusion_matrix"),
    *("rand_score", "silhouette_samples", "silhouette_score", "v_measure_score"),
]
# Each test module, the module that it imports from, and the names that are swapped there.
SUITES = {
    "sklearn.cluster.tests.test_k_means": ("sklearn.cluster", ["KMeans", "MiniBatchKMeans"]),
    "sklearn.cluster.tests.test_hierarchical": ("sklearn.cluster", ["AgglomerativeClustering"]),
    "sklearn.cluster.tests.test_dbscan": ("sklearn.cluster", ["DBSCAN"]),
    "sklearn.cluster.tests.test_hdbscan": ("sklearn.cluster", ["HDBSCAN"]),
    "sklearn.cluster.tests.test_spectral": ("sklearn.cluster", ["SpectralClustering"]),
    "sklearn.mixture.tests.test_gaussian_mixture": ("sklearn.mixture", ["GaussianMixture"]),
    "sklearn.decomposition.tests.test_pca": ("sklearn.decomposition", ["PCA"]),
    "sklearn.svm.tests.test_svm": ("sklearn.svm", ["SVC", "LinearSVC"]),
    "sklearn.metrics.cluster.tests.test_common": ("sklearn.metrics.cluster", CLUSTER_SCORES),
    "sklearn.metrics.cluster.tests.test_supervised": ("sklearn.metrics.cluster", CLUSTER_SCORES),
    "sklearn.metrics.cluster.tests.test_unsupervised": ("sklearn.metrics.cluster", CLUSTER_SCORES),
    "scipy.cluster.tests.test_hierarchy": ("scipy.cluster.hierarchy", ["linkage", "cut_tree"]),
}
OUR_FOLDER = str(Path(anyclust.__file__).parent)
LEDGER = tomllib.loads((Path(__file__).parent / "ledger.toml").read_text("utf-8"))["difference"]
outcomes, reasons, used_patterns = Counter(), Counter(), set()


def pytest_configure(config):
    for name in config.args:
        home, swapped = importlib.import_module(SUITES[name][0]), SUITES[name][1]
        for public in swapped:
            ours = getattr(anyclust.metrics if swapped is CLUSTER_SCORES else anyclust, public)
            carry_scipys_marks(getattr(home, public), ours)
            setattr(home, public, ours)


def carry_scipys_marks(theirs, ours):
    """SciPy's tests look each function up in a table of the array libraries that it supports."""
    table = importlib.import_module("scipy._lib._array_api").xp_capabilities_table
    if theirs in table:
        table[ours] = table[theirs]


def difference_of(item):
    """A pattern is a test's name, in which * stands for anything."""
    name = f"{item.path.stem}::{item.name}"
    for difference in LEDGER:
        for pattern in difference["tests"]:
            if re.fullmatch(".*".join(map(re.escape, pattern.split("*"))), name):
                used_patterns.add(pattern)
                return difference
    return None


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    def watch(frame, *_):
        if frame.f_code.co_filename.startswith(OUR_FOLDER):
            item.reaches_us = True
            sys.setprofile(None)

    sys.setprofile(watch)
    try:
        return (yield)
    except (Exception, pytest.fail.Exception):
        sys.setprofile(None)
        if adapter := (difference_of(item) or {}).get("adapter"):
            with pytest.MonkeyPatch.context() as patch:
                ADAPTERS[adapter](patch)
                item.runtest()
            item.passes_adapted = True
        raise
    finally:
        sys.setprofile(None)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if call.when != "call" or report.skipped:
        return report
    # A test that fails at a private name of our class has reached us, though it made no call.
    if report.passed and not hasattr(item, "reaches_us"):
        report.outcome, report.longrepr = "skipped", (str(item.path), 0, "does not reach anyclust")
        return report
    difference = difference_of(item)
    if difference and difference.get("may_pass_by_rounding"):
        report.outcome = "failed"
    outcomes[item.path.stem, report.outcome] += 1
    if difference:
        if report.passed:
            report.outcome, report.longrepr = "failed", "It passes now. Take it out of the ledger."
        elif "adapter" not in difference or hasattr(item, "passes_adapted"):
            report.outcome, report.wasxfail = "skipped", difference["reason"]
            reasons[difference["reason"]] += 1
    return report


def faults():
    patterns = {pattern for difference in LEDGER for pattern in difference["tests"]}
    return [f"No test matches {pattern}." for pattern in sorted(patterns - used_patterns)]


def is_whole_run(config):
    return len(config.args) == len(SUITES) and not config.option.keyword


def pytest_sessionfinish(session):
    if is_whole_run(session.config) and faults():
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


def pytest_terminal_summary(terminalreporter, config):
    for module in dict.fromkeys(module for module, _ in outcomes):
        passed, failed = outcomes[module, "passed"], outcomes[module, "failed"]
        terminalreporter.write_line(f"{module}: {passed} of {passed + failed} pass")
    passed = sum(count for (_, outcome), count in outcomes.items() if outcome == "passed")
    terminalreporter.write_line(f"In all: {passed} of {outcomes.total()} pass")
    for reason, count in reasons.most_common():
        terminalreporter.write_line(f"{count} fail: {reason}")
    for fault in faults() if is_whole_run(config) else []:
        terminalreporter.write_line(fault)


if __name__ == "__main__":
    chosen = [name for name in SUITES if name.rpartition(".")[2] in sys.argv] or list(SUITES)
    options = [argument for argument in sys.argv[1:] if not argument.startswith("test_")]
    settings = ["--config-file", str(Path(__file__).parent / "pytest.ini"), "-p", "no:cacheprovider"]
    sys.exit(pytest.main([*settings, "--quiet", *options, "--pyargs", *chosen], plugins=[sys.modules[__name__]]))
