"""The report's section on a final model, which was refitted on all rows."""

from collections.abc import Iterator

from glassboost_app.report.subject import ReportSubject
from glassboost_app.report.webpage import Html, note, table, tag


def final_model(subject: ReportSubject) -> Iterator[Html]:
    """Yield how the final model differs from the judged one, and which of them the report describes."""
    if (final := subject.final) is None:
        return
    yield tag(
        "p",
        f"{final.refit_note} That final model predicts new rows. It has seen the validation and test rows, "
        "so their scores are those of the judged model, which had the same settings but had not seen them.",
    )
    lines = [
        (name, f"{each.history.train_rows:,}", f"{each.rounds:,}")
        for name, each in (("Judged", final.judged), ("Final", final))
    ]
    yield table(["Model", "Rows learned from", "Rounds"], lines, (1, 2))
    if subject.model is final:
        yield note("This report describes the final model. For the held-out scores, give its training table.")
    else:
        others = " Other rows are scored by the final model." * ("other" in subject.rows)
        yield note(f"The curves and explanations in this report are of the judged model.{others}")
