"""Run the command in this process, and read what it prints."""

import json
import re
import shlex

from typer.testing import CliRunner

from mdpkit.cli import app


def run(line, *more, status=0, columns=200):
    arguments = [*shlex.split(line), *map(str, more)]
    result = CliRunner().invoke(
        app, arguments, env={"COLUMNS": str(columns)}, catch_exceptions=False
    )
    assert result.exit_code == status, result.output
    return result


def solved(line, *more):
    return json.loads(run(f"solve --json {line}", *more).stdout)


def fact(result, name):
    """The text on the summary's line of this name."""
    return re.findall(rf"^{name}  +(.*)$", result.stdout, re.MULTILINE)[-1]


def squeezed(result):
    """The lines, with one space for each run of them."""
    return [" ".join(line.split()) for line in result.stdout.splitlines()]
