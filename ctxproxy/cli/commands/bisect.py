"""`ctxproxy bisect`."""

from typing import TYPE_CHECKING, Annotated

import typer

from ctxproxy.cli import completing, output
from ctxproxy.cli.common import AsJson, SessionName, current_folder, not_in_chat, open_project
from ctxproxy.text import wording

if TYPE_CHECKING:
    from ctxproxy.provenance.bisecting import Bisection, Progress
    from ctxproxy.provenance.suspects import SuspectInfo

_PATCH_LINES, _OUTPUT_LINES = 80, 8
_TONES = {"passes": "added", "fails": "deleted", "skipped": "quiet"}
_PURPOSES = {
    "revert": "Take back that step alone",
    "rewind": "Go back to just before it",
    "undo": "Take back that operation",
}


def bisect_command(
    check: Annotated[
        str,
        typer.Option(
            metavar="CMD", help="A shell command: 0 passes, 125 skips a state, all else fails.", callback=not_in_chat
        ),
    ],
    since: Annotated[
        str | None,
        typer.Option(metavar="REF", help="Start at this point, not at the first.", autocompletion=completing.refs),
    ] = None,
    keep: Annotated[
        list[str] | None,
        typer.Option(metavar="PATH", help="Have this as it is now in every state, such as a new test. Repeatable."),
    ] = None,
    session: SessionName = None,
    as_json: AsJson = False,
) -> None:
    """Find the change after which a check fails.

    The check runs in a scratch copy with your dependencies, so the agent can work on meanwhile. No model is called.
    If the check was broken and mended before, it looks for the break that is still in force.

    Examples:
      ctxproxy bisect --check "pytest -q"  # Which step broke the tests?
      ctxproxy bisect --check "pytest test_new.py" --keep test_new.py
    """
    with open_project() as project:
        found = project.bisect(
            check, since=since, keep=keep or (), session=session, cwd=current_folder(), progress=_show_progress
        )
    if as_json:
        output.print_json(found)
    else:
        _print_result(found)


def _show_progress(progress: "Progress") -> None:
    stream = output.stderr()
    if progress.result is None:
        stream.write(f"Run {progress.run}, {progress.state}: ")
    else:
        output.write(output.styled(_TONES[progress.result], progress.result, stream), stream)
    stream.flush()


def _print_result(found: "Bisection") -> None:
    output.write(stream=output.stderr())
    if found["outcome"] == "passes":
        output.say("The check passes now, so there is no break to find.", "title")
        return
    if found["outcome"] == "never_passed":
        output.say("The check failed from the start, and passed in no state that was tried.", "title")
        output.say("If it needs a file that came later, such as a new test, add `--keep PATH`.")
    elif found["outcome"] == "unclear":
        output.say("The check skipped the states between these changes, so any of them may have broken it:", "title")
        for each in found["suspects"]:
            output.quote(f"  {_who(each)}: {wording.listed([file['path'] for file in each['files']])}", hang=2)
    else:
        output.say(f"The check fails since {_who(found)}.", "title")
        _print_change(found)
    if found["output"]:
        output.say("\nWhat the check said there", "heading")
        output.quote("\n".join(f"  {line}" for line in found["output"].splitlines()[-_OUTPUT_LINES:]), "quiet")
    if found["commands"]:
        output.write()
    for command in found["commands"]:
        is_own_edit = found["author"] == "you" and not found["operation"]
        output.say(
            "Put those files back as they were before it:" if is_own_edit else f"{_PURPOSES[command.split()[1]]}:"
        )
        output.write(f"  {output.styled('ref', command)}")


def _print_change(found: "Bisection") -> None:
    if found["prompt"]:
        output.quote(f"Prompt: {wording.one_line(found['prompt'], 400)}", hang=2)
    output.quote(f"Files: {wording.listed([file['path'] for file in found['files']], 10)}", hang=2)
    if lines := found["patch"].split("\n")[:-1]:
        output.write()
        output.patch_lines(lines[:_PATCH_LINES])
    if len(lines) > _PATCH_LINES:
        output.say(f"… {len(lines) - _PATCH_LINES} more lines (--json)", "quiet")


def _who(change: "SuspectInfo") -> str:
    if change["frame"]:
        step = f"step {change['ref']}" if change["ref"] else "a step that was rewound without its files"
        return f"{step} (frame {change['frame']}, session {change['session']})"
    if change["operation"]:
        return f"operation {change['operation']}"
    return (
        f"your own edit, seen {output.ago(change['time'])}" if change["time"] else "a change whose record was deleted"
    )
