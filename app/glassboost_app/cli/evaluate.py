"""Score a saved model on its held-out rows or on another table, choose its cut-off, or recalibrate it."""

import argparse
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import glassboost as gb
from glassboost_app import committee_words, interval_words, text
from glassboost_app.cli import coverage, destinations, fairness, misses, models, tables, verdicts
from glassboost_app.cli.output import plain, print_json, print_table, report, say

if TYPE_CHECKING:
    import pandas as pd

    from glassboost.data import Reading
    from glassboost.evaluation import KnownRows


def add_inputs(parser: argparse.ArgumentParser) -> None:
    """Add the arguments that `evaluate` and `report` have in common: a model and its files."""
    models.add_model(parser)
    words = (
        "the training file, whose split is rebuilt; a validation or test file; or any table with the target"
    )
    parser.add_argument("files", type=Path, nargs="+", metavar="FILE", help=words)
    tables.add_reading(parser)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_inputs(parser)
    words = "the only rows to score (default: the validation and test rows, or else all that were given)"
    parser.add_argument("--rows", choices=("validation", "test", "train"), help=words)
    parser.add_argument("--by", metavar="COLUMN", help="also give one score for each segment of this column")
    parser.add_argument("--score", metavar="NAME", help="the score for --by (default: the first)")
    parser.add_argument(
        "--period", metavar="NAME", help="how dates are cut: day, week, month, quarter or year"
    )
    words = "for the 95%% intervals; 0 for none (default: 1000)"
    parser.add_argument("--resamples", type=int, metavar="N", help=words)
    coverage.add_interval(parser, "check prediction intervals of this coverage, by period too (default: 0.9)")
    parser.add_argument("--json", action="store_true", help="print JSON, with the numbers behind every chart")
    words = "do not train a linear model to judge this one against, which saves a few seconds"
    parser.add_argument("--no-challenger", action="store_true", help=words)
    misses.add_arguments(parser)
    words = "also print a classifier's decile table, and its calibration with counts and intervals"
    parser.add_argument("--deciles", action="store_true", help=words)
    fairness.add_arguments(parser)
    group = parser.add_argument_group("the probabilities and the cut-off, for two classes")
    words = "first fit the probabilities to the validation rows; the same rows stay flagged"
    group.add_argument("--recalibrate", action="store_true", help=words)
    words = "what a false alarm and a miss cost; the cut-off is then the cheapest on the validation rows"
    group.add_argument("--costs", type=float, nargs=2, metavar=("ALARM", "MISS"), help=words)
    group.add_argument("--cutoff", type=float, metavar="P", help="use this cut-off")
    group.add_argument("-o", "--output", type=Path, metavar="MODEL", help="save the model with these changes")


def read_inputs(arguments: argparse.Namespace) -> tuple["gb.Model", dict[str, "Reading"]]:
    """Load the model and read its files. Return the model, and the readings by file name."""
    from glassboost.data import distinct_names
    from glassboost.evaluation import read_for

    model, options, readings = models.load(arguments), tables.read_options(arguments), []
    if model.source:
        readings.append(models.read_to_match(model, arguments.files[0], arguments))
        model = models.matched(model, readings[0].frame, arguments)
    readings += [
        read_for(model, path, options, tables.read_file) for path in arguments.files[len(readings) :]
    ]
    report(note for reading in readings for note in reading.notes)
    return model, dict(zip(distinct_names(path.name for path in arguments.files), readings, strict=True))


def run(arguments: argparse.Namespace) -> None:
    if (arguments.score or (arguments.period and arguments.over_time is None)) and not arguments.by:
        raise gb.SettingError("--score and --period go with --by. --period also goes with --over-time.")
    has_new_cutoff = arguments.costs or arguments.cutoff is not None or arguments.recalibrate
    fairness.comparisons(arguments)  # so that a mistake is told before the files are read
    if arguments.output:
        if not has_new_cutoff:
            raise gb.SettingError("-o saves a new cut-off, so it needs --costs, --cutoff or --recalibrate.")
        destinations.check("model", arguments.output, *arguments.files)
    model, readings = read_inputs(arguments)
    found = gb.split_rows(model, *(reading.frame for reading in readings.values()))
    if model.source and arguments.rows:
        raise gb.SettingError(
            "An imported model has no split, so leave out --rows and give the rows to score."
        )
    if arguments.recalibrate:
        model = gb.recalibrate(model, _pick(found, "other" if list(found) == ["other"] else "validation"))
    if arguments.cutoff is not None:
        model = model.with_cutoff(arguments.cutoff, arguments.costs or model.costs)
    elif arguments.costs:
        model = gb.choose_cutoff(
            model.with_cutoff(0.5), _pick(found, "other" if model.source else "validation"), arguments.costs
        )
    names: list[str] = [name for name in ("validation", "test", "other") if name in found] or ["train"]
    chosen = [_pick(found, name) for name in ([arguments.rows] if arguments.rows else names)]
    results = [_judge(model, rows, arguments) for rows in chosen]
    judged = (
        verdicts.verdicts(model, found, chosen, not arguments.no_challenger)
        if arguments.resamples != 0
        else []
    )
    for result, verdict in zip(results, judged, strict=False):  # a verdict rests on an interval
        result["verdicts"] = {
            name: asdict(each) if arguments.json else each for name, each in verdict.items()
        }
    for warning in filter(None, [model.probability_note, *(r.note for r in chosen if not r.is_held_out)]):
        say(warning, "warning")
    if model.is_refitted and any(rows.name != "other" for rows in chosen):
        say("Its own rows are scored by the model as it was judged, before the refit.", "note")
    if arguments.json:
        plainly = {rows.name: _as_json(rows, each) for rows, each in zip(chosen, results, strict=True)}
        plainly |= {"recalibration": vars(model.recalibration)} if model.recalibration else {}
        print_json(plainly | ({"cutoff": model.cutoff} if model.loss.task == "binary" else {}))
    else:
        _print(model, chosen, results)
    if arguments.output:
        model.save(arguments.output)
        recalibration = "its recalibration and " * arguments.recalibrate
        say(f"Saved {arguments.output} with {recalibration}the cut-off {model.cutoff:g}")
    elif has_new_cutoff:
        say("The model's file is unchanged. Add -o to save it with this change.", "note")


def _pick(found: dict[str, "KnownRows"], name: str) -> "KnownRows":
    if name not in found:
        hint = "Give the file that the model was trained on" if "train" not in found else ""
        hint = hint or f"Give their file too, or train again with --{name} 0.2"
        raise gb.DataError(f"None of these are the model's {name} rows. {hint}.")
    return found[name]


def _judge(model: "gb.Model", rows: "KnownRows", arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the scores and tables that the options ask for, on one set of rows."""
    from glassboost.explain import Scale

    evaluation = gb.evaluate(model, rows)
    given = {} if arguments.resamples is None else {"resamples": arguments.resamples}
    found = {
        "rows": len(evaluation.part),
        "baseline": evaluation.baseline,
        "scores": evaluation.scores(**given),
    }
    if model.classes is not None:
        found |= {"confusion": evaluation.confusion(), "classes": evaluation.by_class()}
    if model.quantiles:
        found["quantiles"] = evaluation.by_quantile()
    if arguments.by:
        found["segments"] = evaluation.by(arguments.by, arguments.score, period=arguments.period, **given)
    found |= misses.find(evaluation, arguments)
    if arguments.deciles:
        names = [Scale(model, output).towards for output in range(model.outputs)]
        found["deciles"] = {name: evaluation.deciles(output=at) for at, name in enumerate(names)}
        found["calibration"] = {name: evaluation.view("calibration", at) for at, name in enumerate(names)}
    if comparisons := fairness.comparisons(arguments):
        found["fairness"] = {each.column: evaluation.fairness(*each) for each in comparisons}
    if arguments.json and model.outputs == 1:
        found["views"] = {name: evaluation.view(name) for name in evaluation.view_names}
    return found | coverage.measure(evaluation, rows, arguments)


def _as_json(rows: "KnownRows", found: dict[str, Any]) -> dict[str, Any]:
    """Return the results of `_judge` as plain values for `print_json`."""

    def plainly(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: plainly(each) for name, each in value.items()}
        if not hasattr(value, "to_dict"):
            return value
        table = value.astype(object).mask(value.isna(), None)
        return table.to_dict("index" if table.index.name else "list")

    return {"held_out": rows.is_held_out, "note": rows.note} | plainly(found)


def _print(model: "gb.Model", chosen: list["KnownRows"], results: list[dict[str, Any]]) -> None:
    if model.source:
        print(plain(f"Model of {model.target}, imported from {model.source}"))
    if model.loss.task == "binary":
        print(plain(f"Cut-off: {model.positive_class} where its probability is above {model.cutoff:g}"))
    if model.recalibration:
        print(committee_words.recalibration_note(model))
    print(plain(results[0]["baseline"]))
    for rows, found in zip(chosen, results, strict=True):
        about = ", weighted" * (rows.part.weight is not None)
        about += f", {found.get('time_span')}" * ("time_span" in found)
        about += ", not known to be held out" * bool(rows.doubt)
        print(f"\n{text.count(found['rows'], rows.noun)}{about}")
        print_scores(found["scores"])
        if caveat := found.get("caveat"):
            print(f"   {caveat}")
        verdicts.print_verdicts(found.get("verdicts", {}).values(), "  ")
        if model.quantiles:
            lines = interval_words.quantile_cells(found["quantiles"])
            _print_table([interval_words.QUANTILE_HEADINGS, *lines])
        elif model.outputs > 1:
            lines = [
                (name, f"{size:,}", *map(text.score, rest))
                for name, size, *rest in found["classes"].itertuples()
            ]
            _print_table([("Class", "Rows", "Precision", "Recall", "F1", "AUC"), *lines])
        elif (cells := found.get("confusion")) is not None:
            lines = [
                (f"Actual {name}", *(text.number(each, 6) for each in rest))
                for name, *rest in cells.itertuples()
            ]
            _print_table([("", *(f"Predicted {name}" for name in cells.columns)), *lines])
        if (table := found.get("segments")) is not None:
            names = [f"{name} ({text.count(size, 'row')})" for name, size in table["rows"].items()]
            label = found["scores"]["label"][table.attrs["score"]]
            _print_measures(f"{label} by {table.attrs['column']}", names, table)
        if "intervals" in found:
            coverage.show(model, rows, found["intervals"])
        misses.show(model, found)
        for name, table in found.get("deciles", {}).items():
            print(f"\n{plain(committee_words.deciles_note(table, name))}")
            fairness.print_text_table(committee_words.decile_table(table))
            fairness.print_text_table(committee_words.calibration_table(found["calibration"][name]))
        for table in found.get("fairness", {}).values():
            fairness.print_text_table(committee_words.fairness_table(table))
    if "fairness" in results[0]:
        print(f"\n{committee_words.RATIOS}")


def print_scores(scores: "pd.DataFrame") -> None:
    """Print a table from `Evaluation.scores`."""
    _print_measures("", scores["label"], scores)


def _print_measures(heading: str, names: Any, table: "pd.DataFrame") -> None:
    lines = [
        (name, text.score(each.value), text.interval(each.low, each.high), text.score(each.baseline))
        for name, each in zip(names, table.itertuples(), strict=True)
    ]
    _print_table([(heading, "Model", "95% interval" * any(line[2] for line in lines), "Baseline"), *lines])


def _print_table(lines: list[tuple[str, ...]]) -> None:
    print()
    print_table(lines)
