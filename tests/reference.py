"""Write docs/api.md from the signatures and docstrings: python tests/reference.py"""

import inspect
from pathlib import Path

import anyclust

PAGE = Path(__file__).parent.parent / "docs" / "api.md"
INHERITED = ("fit_predict", "fit_transform", "get_feature_names_out", "score")
OPENING = """# API reference

Every public name, with its parameters. `help(name)` gives their meanings, the fitted attributes and an example.
"""


def signature(function):
    parameters = [one.replace(annotation=one.empty) for one in inspect.signature(function).parameters.values()]
    return str(inspect.Signature([one for one in parameters if one.name != "self"]))


def is_ours(value):
    return getattr(value, "__module__", "").startswith("anyclust")


def entry(name, value):
    summary = " ".join(inspect.getdoc(value).partition("\n\n")[0].split())
    if inspect.isclass(value) and not hasattr(value, "fit"):
        fields = [field for field in inspect.signature(value).parameters if not field.startswith("_")]
        return f"- **`{name}`**, a result with `{'`, `'.join(fields)}`. {summary}"
    members = inspect.getmembers(value, inspect.isfunction) if inspect.isclass(value) else []
    public = [(key, member) for key, member in members if not key.startswith(("_", "set_"))]
    methods = [f"`{key}`" for key, member in public if is_ours(member) or key in INHERITED]
    listed = f" Methods: {', '.join(methods)}." if methods else ""
    return f"- **`{name}`**`{signature(value)}`\\\n  {summary}{listed}"


def section(module):
    members = [(name, getattr(module, name)) for name in sorted(module.__all__)]
    entries = [entry(name, value) for name, value in members if not inspect.ismodule(value)]
    inner = [section(value) for _, value in members if inspect.ismodule(value)]
    return "\n".join([f"## `{module.__name__}`\n", *entries, "", *inner])


def page():
    return f"{OPENING}\n{section(anyclust)}"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
