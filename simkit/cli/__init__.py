"""The `simkit` command. Each subcommand imports what it needs when it runs, so `--help` is quick."""

import io
import sys
from typing import Any

import click

from simkit.cli import catalogue, checking, lint, reporting, running, tracing
from simkit.errors import SimkitError
from simkit.version import __version__

BAD_INPUT, INTERRUPTED = 2, 130


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="replace")
        try:
            return super().invoke(ctx)
        except SimkitError as raised:
            print(raised, file=sys.stderr)
            sys.exit(BAD_INPUT)
        except KeyboardInterrupt:
            print("\nStopped.", file=sys.stderr)
            sys.exit(INTERRUPTED)


@click.group(
    cls=Commands,
    commands=[
        running.run,
        running.odds,
        running.tune,
        checking.check,
        checking.pin,
        reporting.report,
        reporting.grid,
        tracing.trace,
        lint.lint,
        catalogue.list_,
        catalogue.show,
        catalogue.init,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, message="simkit %(version)s")
def main() -> None:
    """Compare tabletop RPG rules by simulation and exact odds."""
