"""A call and its result as text, for an agent that has no such tool.

The text goes on the user's side. In the model's own voice it would teach the model to write calls as text.
"""

import re
from contextlib import suppress

from ctxproxy import jsonio
from ctxproxy.dialects.messages import Block

_RETOLD = re.compile(r"\[Earlier tool call: (\S*) ([^\n]*)\. It (returned|failed with):\]\n(.*)", re.DOTALL)


def retold(call: Block, result: Block) -> str:
    name, arguments = "_".join(call.name.split()), jsonio.decode(jsonio.dumps(call.arguments))
    outcome = "failed with" if result.is_error else "returned"
    return f"[Earlier tool call: {name} {arguments}. It {outcome}:]\n{result.text}"


def read_retold(text: str) -> tuple[Block, Block] | None:
    """The call and the result that `retold` made this text of."""
    if found := _RETOLD.fullmatch(text):
        with suppress(ValueError):
            call = Block("assistant", "call", name=found[1], arguments=jsonio.loads(found[2]))
            return call, Block("user", "result", text=found[4], is_error=found[3] != "returned")
    return None
