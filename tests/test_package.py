import ast
import re
from pathlib import Path

import pytest
import reference
from PIL import Image

import anyclust

ROOT = Path(__file__).parent.parent
# From the top down. A module may import its own layer and those below.
LAYERS = [
    *("__init__", "__main__", "report", "plot", "storage", "evaluation", "selection", "estimators", "functional"),
    *("trees", "metrics", "algorithms", "host", "frames", "rows", "primitives", "core"),
]
SCIKIT_LEARN_USERS = ("plot", "storage", "evaluation", "selection", "estimators")


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def test_imports_point_downward():
    for path in (ROOT / "anyclust").rglob("*.py"):
        layer = LAYERS.index(path.relative_to(ROOT / "anyclust").parts[0].removesuffix(".py"))
        for name in imports(path):
            assert not name[0].startswith("anyclust_"), path
            assert name[0] != "anyclust" or len(name) == 1 or LAYERS.index(name[1]) >= layer, (path, name)
            assert name[0] not in ("cupy", "triton"), path
            assert name[0] != "numba" or LAYERS[layer] == "host", path
            assert name[0] != "sklearn" or LAYERS[layer] in SCIKIT_LEARN_USERS, path


def test_backends_import_only_core():
    for path in (ROOT / "backends").rglob("*.py"):
        own = path.relative_to(ROOT / "backends").parts[0]
        for name in imports(path):
            assert not name[0].startswith("anyclust") or name[0] == own or name[:2] == ["anyclust", "core"], path


def test_functional_needs_neither_numba_nor_scikit_learn(run_python):
    script = """
import sys
sys.modules.update(dict.fromkeys(["numba", "llvmlite", "sklearn", "scipy", "narwhals", "tqdm", "threadpoolctl"]))
from anyclust import functional
assert functional.gaussian_mixture([[0], [2]]).means[0, 0] == 1
print(functional.kmeans([[0], [1], [10], [11]], 2).inertia, functional.nearest([[3]], [[0], [4]]).indices[0, 0])
"""
    assert run_python("-c", script).split() == ["1.0", "1"]


def test_the_portable_form_serves_when_numba_is_switched_off(run_python):
    script = "import anyclust; print(anyclust.backend_of([[0]]), anyclust.functional.kmeans([[0], [2]], 1).inertia)"
    assert run_python("-c", script, NUMBA_DISABLE_JIT="1").split() == ["portable", "2.0"]


def test_names_are_imported_lazily(run_python):
    assert run_python("-c", "import sys, anyclust; print('numpy' in sys.modules)").strip() == "False"
    assert all(hasattr(anyclust, name) for name in dir(anyclust))
    with pytest.raises(AttributeError):
        anyclust.missing  # noqa: B018


def test_the_report_names_versions_devices_and_backends(run_python):
    report = run_python("-m", "anyclust")
    assert all(part in report for part in (anyclust.__version__, "numpy ", "backend cpu", "device cuda"))


def test_the_photo_example(run_python, tmp_path):
    assert "backend: cpu" in run_python(ROOT / "examples" / "compress_photo.py")
    with Image.open(tmp_path / "photo-16-colours.png") as picture:
        assert len(picture.getcolors()) == 16


def test_the_index_example(run_python):
    recalls = re.findall(r"recall (\d+)%", run_python(ROOT / "examples" / "vector_index.py"))
    assert 50 < int(recalls[0]) < 95 < int(recalls[2])


def test_the_anomaly_example(run_python):
    area = re.search(r"ROC curve: ([\d.]+)", run_python(ROOT / "examples" / "score_anomalies.py"))
    assert float(area[1]) > 0.9


def test_the_code_in_the_docs_runs(run_python):
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    blocks = [code for page in pages for code in re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.S)]
    assert blocks
    run_python("-W", "error", "-c", "\n".join(blocks))


def test_the_api_reference_is_current():
    assert reference.PAGE.read_text("utf-8") == reference.page(), "Run python tests/reference.py"


def test_links_in_the_docs_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for file, section in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text("utf-8")):
            text = (page.parent / (file or page.name)).read_text("utf-8", errors="ignore")
            headings = [
                re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in re.findall("#+ (.*)", text)
            ]
            assert section in ["", *headings], (page.name, file, section)
