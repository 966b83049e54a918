"""What a public call returns prints in a line or two, however large it is."""

import glassboost as gb
from glassboost.data.reading import peek, read
from glassboost.teaching import Trial, read_lesson
from glassboost_resources.lessons import COURSE


def test_results_print_briefly_and_say_what_they_are(mixed_table, tmp_path):
    frame, path = mixed_table(), tmp_path / "rows.csv"
    frame.to_csv(path, index=False)
    model = gb.train(frame, "y", n_estimators=3)
    tree, row = model.tree(1), gb.waterfall(model, frame[:1])
    drift, description = gb.compare_rows(model, frame), gb.describe(frame, gb.Roles("y"))
    lesson, trial = read_lesson(COURSE[0]), Trial(n_estimators=2)
    results = [
        *(tree, *tree.nodes, tree.nodes[0].rule, model.schema, *model.schema.columns),
        *(model.shap(frame), row, *row.steps, gb.partial_dependence(model, frame, "town")),
        *(drift, *drift.columns, gb.predict_file(model, path, shap=True)),
        *(description, description.target, *description.columns),
        *(lesson, *lesson.steps, trial, trial.toy),
    ]
    for result in results:
        assert repr(result).startswith(f"{type(result).__name__}(") and len(repr(result)) < 150
    assert max(len(repr(read(path))), len(repr(peek(path)))) < 500
