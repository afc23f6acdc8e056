"""What the model reads: the tools' descriptions, and their results."""

from collections.abc import Sequence

from ctxproxy.reports.context import ContextInfo
from ctxproxy.text import wording

INSTRUCTIONS = (
    "Keep your context small: call `mark` before you explore, and `pop` with a summary once you have the answer."
    " `recall` brings back details, and `context` shows what fills the window."
)
CONTEXT = """\
Show how full your context window is, what fills it, and how much has been added since each open mark. Use it during \
long work, to decide whether to `pop`. It changes nothing."""
MARK = """\
Name the present point of the conversation, so that `pop` can later drop all that follows. Call it by itself, just \
BEFORE work that will produce much output of which you need only the conclusion: searching or reading many files, \
going through logs, debugging, trying an approach. It costs next to nothing, and need not be popped. Marks nest."""
POP = """\
Drop everything since your last open mark from your context, keep `summary` in its place, and go on working. Call it \
once the work since the mark has given its answer, or has proved a dead end. The user's messages are kept. No file is \
changed or restored, and the result names those that changed since the mark. `recall` can fetch dropped text."""
RECALL = """\
Get back text that has left your context: steps that you popped, and tool outputs that were replaced by a stub such as \
"[Trimmed output of ..., id 3fa9c2d1e0b4 ...]". Use it in place of running a slow command again, or to see an output \
as it was then. Words give excerpts with ids, and an id gives the whole text."""

MARK_NAME = "A short name for the work that follows, such as find-auth-bug."
POP_SUMMARY = (
    "All that you will know of the dropped work: findings with exact paths, names and values, what you changed, what"
    " failed and why, what you told the user, and what is left to do."
)
POP_NAME = "The mark to go back to, with all marks after it. Default: the last open one."
RECALL_QUERY = 'A few distinctive words or a "quoted phrase", or the id from a stub or an earlier answer.'
RECALL_OFFSET = "With an id: the character to start from, for a text that is too long for one answer."

_MOST_RESULTS = 8


def marked(name: str) -> str:
    return f"Marked {name!r}. When the work that follows has given its answer, call `pop` with a summary."


def context_text(context: ContextInfo, marks: Sequence[tuple[str, int]]) -> str:
    size, window = wording.tokens(context["tokens"]), context["window"]
    share = f", {context['tokens'] / window:.0%} of a window of {wording.tokens(window)}" if window else ""
    lines = [f"The context holds about {size} tokens{share}."]
    lines += [f"- {part['label']}: {wording.tokens(part['tokens'])}" for part in context["parts"]]
    if results := context["results"][:_MOST_RESULTS]:
        lines.append("The largest tool results:")
        for each in results:
            lines.append(f"- {each['tool']} {wording.one_line(each['target'], 100)}: {wording.tokens(each['tokens'])}")
    lines.append("Open marks, the last one first:" if marks else "There is no open mark.")
    lines += [f"- {name}: {wording.tokens(tokens)} tokens since" for name, tokens in reversed(marks[-_MOST_RESULTS:])]
    return "\n".join(lines)
