"""`ctxproxy replay`."""

from typing import Annotated

import typer

from ctxproxy.cli import output
from ctxproxy.cli.common import AsJson, Ref, Routes, SessionName, opened, session_to_read
from ctxproxy.lookup.points import named_nodes
from ctxproxy.text import wording


def replay_command(
    ref: Ref,
    prompt: Annotated[str | None, typer.Option(metavar="TEXT", help="In place of the turn's own.")] = None,
    model: Annotated[str | None, typer.Option(metavar="M", help="Another model of the same API.")] = None,
    count: Annotated[int, typer.Option("-n", min=1, max=100, metavar="N", help="How many answers.")] = 1,
    route: Routes = None,
    session: SessionName = None,
    as_json: AsJson = False,
) -> None:
    """Send a step's request again, and print the answers.

    They are kept as a side branch. No tool runs, and the agent and the files are left alone.

    Examples:
      ctxproxy replay 2 -n 3                    # Three more answers to turn 2
      ctxproxy replay 2 --prompt "Use a queue"  # With another prompt
      ctxproxy replay 3.2 --model claude-sonnet-5-5  # With another model
    """
    from ctxproxy.network import Network
    from ctxproxy.operations.replay_keys import replay
    from ctxproxy.operations.resending import Resend

    if prompt is not None and not prompt.strip():
        raise typer.BadParameter("it must not be empty", param_hint="--prompt")
    with opened() as app:
        chosen = session_to_read(app, session, ref)
        wish = Resend(named_nodes(app, chosen, ref)[0].id, chosen.id, prompt, model, count)
        answers = replay(app, wish, Network([*app.settings.route, *(route or ())]), rerouted=bool(route))
    if as_json:
        output.print_json(answers)
        return
    for number, answer in enumerate(answers, 1):
        figures = f"{wording.tokens(answer['input_tokens'])} tokens in, {wording.tokens(answer['output_tokens'])} out"
        print(
            output.styled("title", f"Answer {number} of {count}")
            + output.styled("quiet", f"  {answer['frame']}  {figures}")
        )
        if answer["error"]:
            output.say(f"Failed ({answer['status']}): {answer['error']}", "warning")
        if answer["text"]:
            output.say(answer["text"].strip())
        for call in answer["tool_calls"]:
            output.say(f"would call {call['name']} {wording.one_line(call['target'])}", "ref")
        print()
