"""Rank the pairs of columns by how much they interact, and give the predictions for any pair."""

import argparse
from pathlib import Path

import glassboost as gb
from glassboost_app import miss_words, text
from glassboost_app.cli import destinations, models, tables
from glassboost_app.cli.output import plain, print_table, report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    models.add_model(parser)
    parser.add_argument("file", type=Path, metavar="FILE", help="the rows to average over")
    parser.add_argument("--top", type=int, default=10, metavar="N", help="how many to print (default: 10)")
    words = "in place of the ranking, give the mean prediction at each pair of these columns' values"
    parser.add_argument("--pair", nargs=2, metavar="COLUMN", help=words)
    words = "of three or more classes, the one to explain (default: the first)"
    parser.add_argument("--class", dest="only_class", metavar="VALUE", help=words)
    parser.add_argument("-o", "--output", type=Path, metavar="OUT", help="a table to write the result to")
    tables.add_reading(parser)


def run(arguments: argparse.Namespace) -> None:
    from glassboost.data import write_table
    from glassboost.evaluation import read_for
    from glassboost.scoring import explained_outputs

    if arguments.top < 1:
        raise gb.SettingError(f"--top must be at least 1, not {arguments.top}.")
    if arguments.output:
        destinations.check("table", arguments.output, arguments.model, arguments.file)
    model = models.load_for(arguments, arguments.file)
    output = next(iter(explained_outputs(model, arguments.only_class))) or model.loss.main_output
    reading = read_for(model, arguments.file, tables.read_options(arguments), tables.read_file)
    report(reading.notes)
    if arguments.pair:
        first, second = arguments.pair
        found = gb.pair_dependence(model, reading.frame, first, second, output=output)
        grid, has_classes = found.to_frame(), model.classes is not None
        print(plain(f"Mean predicted {found.unit} if {text.count(found.rows, 'row')} all had these values"))
        lines = [
            [name, *(miss_words.mean(at, has_classes) for at in rest)] for name, *rest in grid.itertuples()
        ]
        print_table([[f"{grid.index.name} \\ {grid.columns.name}", *grid.columns], *lines])
        table = grid.rename_axis(columns=None).reset_index(allow_duplicates=True)
    else:
        table = gb.interactions(model, reading.frame, output=output)
        top, rows = table[: arguments.top], text.count(table.attrs["rows"], "row")
        lines = [
            [name, text.number(strength), text.percent(share)]
            for name, strength, share in zip(
                miss_words.pair_names(top), top["strength"], top["share"], strict=True
            )
        ]
        if lines:
            print(plain(f"Mean size of the SHAP interaction in {table.attrs['unit']}, on {rows}"))
            print_table([["Pair", "Strength", "Share of all effects"], *lines])
        else:
            print(miss_words.NO_PAIRS)
    if arguments.output:
        write_table(table, arguments.output)
        print(plain(f"Saved {arguments.output}"))
