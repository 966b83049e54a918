"""Answer requests for a model's predictions over HTTP."""

import argparse

import glassboost as gb
from glassboost_app.cli import coverage, models, wording
from glassboost_app.cli.output import plain, say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    models.add_model(parser)
    text = "the address to listen on (default: 127.0.0.1, which only this machine can reach)"
    parser.add_argument("--host", default="127.0.0.1", help=text)
    parser.add_argument(
        "--port", type=int, default=8000, metavar="N", help="default: 8000; 0 picks a free one"
    )
    parser.add_argument(
        "--max-body", type=float, default=10, metavar="MB", help="the largest request (default: 10)"
    )
    text = "a further name by which requests may address the server, such as a proxy's; repeat it for more"
    parser.add_argument("--allow-host", action="append", default=[], metavar="NAME", help=text)
    coverage.add_interval(parser, "add prediction intervals of this coverage, such as 0.9, to every answer")
    wording.add_option(parser)


def run(arguments: argparse.Namespace) -> None:
    model = wording.worded(models.load(arguments), arguments)

    def announce(address: str) -> None:
        print(
            plain(f"Serving {arguments.model} at {address} (described at /docs; Ctrl-C ends it)"), flush=True
        )

    if model.probability_note:
        say(model.probability_note, "warning")
    options = {"max_body": arguments.max_body, "allow_hosts": arguments.allow_host}
    gb.serve(model, arguments.host, arguments.port, **options, interval=arguments.interval, ready=announce)
