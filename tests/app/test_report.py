import json
from xml.etree import ElementTree

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import glassboost as gb
from glassboost_app import text
from glassboost_app.cli import main

MARKUP = '<script>alert("x")</script><b>&amp;'


@pytest.fixture
def command(capsys):
    def run(*arguments, status=0):
        assert main(list(map(str, arguments))) == status
        return capsys.readouterr()

    return run


@pytest.fixture
def model(command, table, tmp_path):
    options = ("--n-estimators", 10, "--early-stopping-rounds", 5)
    command("train", table, "--target", "left", "-o", tmp_path / "m.gbm", *options)
    return tmp_path / "m.gbm"


def test_evaluate_rebuilds_the_default_split_with_its_test_rows(command, model, table, customers):
    found = json.loads(command("evaluate", model, table, "--json", "--by", "plan").out)
    data = gb.prepare(customers, gb.Roles("left", ignored=("customer",)), gb.Split(0.2, 0.1))
    for name in ("validation", "test"):
        part = data.subsets[name]
        auc = roc_auc_score(part.target, gb.load(model).predict_proba(part)[:, 1])
        assert found[name]["held_out"] and found[name]["scores"]["auc"]["value"] == pytest.approx(auc)
        assert sum(each["rows"] for each in found[name]["segments"].values()) == len(part)
    printed = command("evaluate", model, table, "--rows", "test").out
    assert "100 test rows" in printed and "validation" not in printed and text.score(auc) in printed


def test_a_cutoff_from_costs_is_saved_and_then_used_by_predict(
    command, model, table, write, customers, tmp_path
):
    assert (
        "unchanged" in command("evaluate", model, table, "--costs", 1, 8).err and gb.load(model).cutoff == 0.5
    )
    command("evaluate", model, table, "--costs", 1, 8, "-o", model)
    command("predict", model, table, "-o", tmp_path / "out.csv")
    cutoff, scored = gb.load(model).cutoff, gb.read_table(tmp_path / "out.csv")
    assert cutoff < 0.45 and ((scored.prediction == "yes") == (scored.probability_yes > cutoff)).all()
    other = write(customers[:300], "other.csv")
    assert (
        "None of these are the model's validation rows"
        in command("evaluate", model, other, "--costs", 1, 2, status=1).err
    )
    printed = command("evaluate", model, other)
    assert "not known to be held out" in printed.out and "not the training table" in printed.err
    assert "also an input" in command("evaluate", model, table, "--cutoff", 0.2, "-o", table, status=1).err
    assert (
        "must be one of auc"
        in command("evaluate", model, table, "--by", "age", "--score", "r2", status=1).err
    )


def test_a_report_stands_alone_needs_no_display_and_keeps_text_as_text(
    command, write, customers, tmp_path, monkeypatch, read_report
):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    frame = customers.rename(columns={"plan": MARKUP, "left": f"{MARKUP}?"}).replace(
        {"yes": MARKUP, "basic": "<i>\x01"}
    )
    frame.loc[:6, f"{MARKUP}?"] = np.nan
    table, model, out = write(frame, "a&b.csv"), tmp_path / "m.gbm", tmp_path / "r.html"
    command(
        "train",
        table,
        "--target",
        f"{MARKUP}?",
        "--ignore",
        "spend",
        "--max-depth",
        3,
        "--last-row",
        1001,
        "-o",
        model,
    )
    assert "test rows" in command("report", model, table, "-o", out).out

    report, loaded = read_report(out), gb.load(model)
    test = gb.split_rows(loaded, gb.read_table(table))["test"]
    assert not report.tags & {"script", "i", "link"} and all(
        link.startswith(("data:", "#")) for link in report.links
    )
    expected = [f"Model of {MARKUP}?|", loaded.recipe["sha256"], "found to match: a&b.csv", "max_depth|3|"]
    expected += [
        "The column spend|By choice.",
        "7 rows of the training table",
        "each class in proportion",
        "last_row: 1001",
    ]
    assert all(
        words in report.words for words in [*expected, f"AUC|{text.score(loaded.score(test.part)['auc'])}|"]
    )
    titles = [words.partition(". ")[0] for words in report.pictures]
    assert {
        "Loss",
        "ROC",
        "Confusion matrix",
        "Cost",
        f"AUC by {MARKUP}",
        "Importance",
        "SHAP summary",
    } <= set(titles)
    drawings = [
        ElementTree.fromstring(each) for each in report.pictures.values() if not each.startswith(b"\x89PNG")
    ]
    assert any(MARKUP in "".join(drawing.itertext()) for drawing in drawings)
    assert not any(element.tag.endswith("script") for drawing in drawings for element in drawing.iter())


def test_a_report_on_another_file_says_so(command, write, customers, tmp_path, read_report):
    gb.train(customers[:600], "plan", n_estimators=3).save(tmp_path / "m.gbm")
    other = write(customers[500:], "new.csv")
    assert (
        "not the training table"
        in command("report", tmp_path / "m.gbm", other, "-o", tmp_path / "r.html").err
    )
    words = read_report(tmp_path / "r.html").words
    assert "On 500 rows of new.csv. This is not the training table" in words
    assert "found to match" not in words and "Test rows" not in words and "Class|Rows|Precision" in words
    assert "also an input" in command("report", tmp_path / "m.gbm", other, "-o", other, status=1).err
