"""The docs agree with the product. Run as a script, this rewrites their tables and the Help menu's text."""

import inspect
import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import glassboost as gb
from glassboost.data.formulas.usage import USAGE
from glassboost.features.base import Feature
from glassboost.losses import Targets
from glassboost.metrics import ALIASES, EVAL_METRICS, LOWER, METRICS, Metric
from glassboost.settings import PRESETS, SETTINGS, setting_groups
from glassboost.translation import KEYWORDS, LIBRARIES, PARAMETERS, VALUES

ROOT = Path(__file__).parents[2]
WITH_TABLES = [ROOT / "docs" / name for name in ("settings.md", "formulas.md", "switching.md")]
HELP = ROOT / "resources" / "glassboost_resources" / "help"
HELP_SOURCES = {
    "guide.md": ("window.md", "## The order of the work"),
    "glossary.md": ("glossary.md", "# Glossary"),
    "keys.md": ("window.md", "## Keys"),
}


def help_text(name):
    """The section of the manual that the Help menu shows, without the links, which would lead nowhere."""
    page, heading = HELP_SOURCES[name]
    section = (ROOT / "docs" / page).read_text("utf-8").split(f"{heading}\n", 1)[1]
    section = section.split(f"\n{heading.split()[0]} ")[0]
    return re.sub(r"\[([^]]*)\]\([^)]*\)", r"\1", section).strip() + "\n"


@pytest.mark.parametrize("name", HELP_SOURCES)
def test_the_help_menu_has_the_manuals_text(name):
    assert (HELP / name).read_text("utf-8") == help_text(name)


def translations(heading, terms):
    """A table of our names, with each library's first name for the same thing."""
    lines = [f"| {heading} | {' | '.join(LIBRARIES)} | Note |", "|---" * (len(LIBRARIES) + 2) + "|"]
    for term in terms:
        names = [term.ours, *("".join(each[:1]) for each in term.theirs.values())]
        lines.append(f"| {' | '.join(name and f'`{name}`' for name in names)} | {term.note} |")
    return lines


def with_current_tables(text):
    settings = ["| Setting | Default | Allowed | Meaning |", "|---|---|---|---|"]
    for heading, names in setting_groups().items():
        settings.append(f"| **{heading}** | | | |")
        for name, each in ((name, SETTINGS[name]) for name in names):
            title, meaning = f"`{name}` {each.symbol}".strip(), each.help.replace("|", "&#124;")
            default = "by the table" if each.follows_data else f"`{each.default}`"
            settings.append(f"| {title} | {default} | {each.allowed} | {meaning} |")
    presets = ["| `preset` | Sets |", "|---|---|"]
    for name, values in PRESETS.items():
        unusual = [
            f"`{key}={value!r}`"
            for key, value in values.items()
            if key not in ("subsample", "colsample_bynode") or name == "random_forest"
        ]
        presets.append(f"| `{name}` | {', '.join(unusual) or 'Nothing: the defaults above'} |")
    functions = ["| Function | Gives |", "|---|---|"]
    for topic, usages in USAGE.items():
        functions += [f"| **{topic}** | |", *(f"| `{usage}` | {about} |" for usage, about in usages.items())]
    metrics = ["| `eval_metric` | Other spellings | For | Meaning |", "|---|---|---|---|"]
    for name in EVAL_METRICS:
        others, each = ", ".join(f"`{alias}`" for alias in ALIASES.get(name, ())), METRICS[name]
        metrics.append(f"| `{name}` | {others} | {', '.join(each.tasks)} | {each.help} |")
    tables = {"settings": settings, "presets": presets, "functions": functions, "metrics": metrics}
    tables["parameters"] = translations("Parameter", PARAMETERS)
    tables["keywords"] = translations("Keyword", KEYWORDS)
    tables["losses"] = translations("`loss`", VALUES["loss"])
    for mark, lines in tables.items():
        text = re.sub(
            f"(?s)(?<=<!-- {mark} -->\n).*?(?=<!-- end -->)", "\n" + "\n".join(lines) + "\n\n", text, count=1
        )
    return text


@pytest.mark.parametrize("page", WITH_TABLES, ids=lambda page: page.name)
def test_the_tables_list_what_is_declared(page):
    text = page.read_text("utf-8")
    assert text == with_current_tables(text)


def test_the_formula_guide_runs():
    names = {}
    exec(re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs" / "formulas.md").read_text("utf-8"))[0], names)
    assert "room size" in names["model"].schema.names


def test_the_library_guide_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs" / "library.md").read_text("utf-8")):
        exec(example, names)
    assert names["run"].model().score(names["data"].test)["auc"] > 0.7
    assert names["model"].rounds == 20


def test_the_importing_guide_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (example,) = re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs" / "importing.md").read_text("utf-8"))
    exec(example, names := {})
    assert list(names["model"].predict(names["X"])) == list(names["theirs"].predict(names["X"]))


def test_the_switching_guide_runs():
    names = {}
    for example in re.findall(
        r"(?s)```python\n(.*?)```", (ROOT / "docs" / "switching.md").read_text("utf-8")
    ):
        exec(example, names)
    assert names["classifier"].best_score_["validation_1"]["auc"] > 0.95
    assert names["result"].out_of_fold.shape == (569, 2)


def test_the_contributors_examples_work(monkeypatch):
    guide = (ROOT / "docs" / "contributing.md").read_text("utf-8")
    loss_example, formula, entry, feature_example = re.findall(r"(?s)```python\n(.*?)```", guide)
    names = {"Feature": Feature, "Metric": Metric, "LOWER": LOWER}
    monkeypatch.setattr("glassboost.features.base.KINDS", {})
    exec(loss_example + formula + feature_example, names)
    names["formulas"] = SimpleNamespace(too_high=names["too_high"])
    exec(entry, names)
    loss, targets, raw = names["Linex"](), Targets(np.log([2.0, 4.0])), np.zeros((1, 2))
    evaluate, derivatives = loss.evaluator(targets, None), np.zeros((1, 2, 2))
    assert np.isclose(evaluate(raw, derivatives), (0.5 + 0.25 + np.log(8) - 2) / 2)
    assert np.allclose(derivatives[0], [[-0.5, 0.5], [-0.75, 0.25]])
    evaluate(raw + loss.initial_score(targets), derivatives)
    assert np.isclose(derivatives[0, :, 0].sum(), 0)
    assert names["METRICS"]["too_high"].compute(loss, targets, raw + np.log(3)) == 1 / 2
    assert names["Ratio"]((0, 1)).values([np.array([6.0]), np.array([4.0])]).tolist() == [1.5]


def table_rows(page, heading):
    """The quoted code in each cell of the table whose heading row starts so."""
    table = (ROOT / "docs" / page).read_text("utf-8").split(f"\n{heading}")[1].split("\n\n")[0]
    return [[re.findall("`(.*?)`", cell) for cell in row.split("|")[1:-1]] for row in table.splitlines()[2:]]


def test_the_compared_calls_exist():
    import lightgbm as lgb
    import xgboost as xgb
    import xgboost.dask

    rows = table_rows("switching.md", "| Glassboost | XGBoost")
    assert len(rows) > 10
    for row in rows:
        for calls, booster in zip(row, (None, xgb.Booster, lgb.Booster), strict=True):
            for name, _, arguments in (call.partition("(") for call in calls):
                function = eval(
                    name, {"gb": gb, "model": gb.Model, "xgb": xgb, "lgb": lgb, "booster": booster}
                )
                assert set(re.findall(r"(\w+)=", arguments)) <= {
                    *inspect.signature(function).parameters,
                    *SETTINGS,
                }


def test_the_other_libraries_know_the_objectives():
    import lightgbm as lgb
    import xgboost as xgb

    rows, X, y = table_rows("switching.md", "| `loss` | XGBoost"), np.arange(4.0)[:, None], np.ones(4)
    assert [ours[0] for ours, *_ in rows] == list(SETTINGS["loss"].choices)
    for (loss, *_), (in_xgboost,), in_lightgbm, *_ in rows:
        more = {"softmax": {"num_class": 3}, "quantile": {"quantile_alpha": 0.5}}.get(loss, {})
        xgb.train({"objective": in_xgboost, "base_score": 0.5} | more, xgb.DMatrix(X, y), 1)
        for objective in in_lightgbm:
            lgb.train({"objective": objective, "verbose": -1} | more, lgb.Dataset(X, y, group=[4]), 1)


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name
)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


if __name__ == "__main__":
    for name in HELP_SOURCES:
        (HELP / name).write_text(help_text(name), "utf-8")
    for each in WITH_TABLES:
        each.write_text(with_current_tables(each.read_text("utf-8")), "utf-8")
