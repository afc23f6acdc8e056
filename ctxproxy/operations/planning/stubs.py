"""What the model gets in place of a large output. The full text is saved where no snapshot reaches."""

from hashlib import sha256
from pathlib import Path

from ctxproxy import jsonio
from ctxproxy.config import Settings, write_private
from ctxproxy.context.sizes import BYTES_PER_TOKEN, Output, estimate_text
from ctxproxy.history.model import Session
from ctxproxy.history.view import Stub
from ctxproxy.state.app import App
from ctxproxy.text import wording

_LONGEST_EXCERPT = 2000


def saved_path(settings: Settings, session: Session, text: str) -> Path:
    return settings.home / "outputs" / session.id / f"{sha256(jsonio.encode(text)).hexdigest()[:12]}.txt"


def save(app: App, session: Session, text: str) -> Path:
    path = saved_path(app.settings, session, text)
    write_private(path, text.encode(errors="replace"))
    return path


def evicted(output: Output, path: Path) -> Stub:
    what = f"output of `{output.tool} {wording.one_line(output.target, 120)}`" if output.from_tool else "text"
    text = f"[The user removed this {what} ({wording.tokens(output.tokens)} tokens). It is saved in full at {path} ]"
    return Stub(output.step, output.key, text, max(output.tokens - estimate_text(text), 0))


def guarded(app: App, session: Session, text: str, limit: int) -> str:
    # The two ends together stay within half of the limit.
    length = min(max(limit * BYTES_PER_TOKEN // 4, 1), _LONGEST_EXCERPT)
    return (
        f"{text[:length]}\n\n[This output has about {wording.tokens(estimate_text(text))} tokens, so its middle is left"
        f" out. Search it, or read parts of it. It is saved in full at {save(app, session, text)} ]\n\n{text[-length:]}"
    )
