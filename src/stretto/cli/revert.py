"""`stretto revert`."""

from argparse import Namespace

from stretto.cli import terminal
from stretto.engine.project.changes import patch_of
from stretto.engine.project.layout import open_project
from stretto.engine.reversion import revert


def run(arguments: Namespace) -> None:
    project, console = open_project(arguments.project), terminal.console()
    reversion = revert(project, dry_run=arguments.dry_run, keep_edited=arguments.keep_edited)
    for change in reversion.restored:
        planned, done = ("Would remove", "Removed") if change.after is None else ("Would restore", "Restored")
        verb = planned if arguments.dry_run else done
        console.print(terminal.plain(f"{verb} {project.relative(change.path)}"), soft_wrap=True)
    if not reversion.restored:
        console.print("There is nothing to revert.")
    left = [f"{project.relative(path)} has later changes, and stays as it is." for path in reversion.left]
    terminal.show_warnings(left, arguments.verbose)
    if arguments.dry_run:
        terminal.show_patch(patch_of(reversion.restored, project.folder))
