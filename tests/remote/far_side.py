"""What runs on the other machine: a scripted model, and under `ctxproxy run` an agent that reads names from stdin."""

import os
import subprocess
import sys

from ctxproxy.testing.model import Say, ScriptedModel, write
from tests.support.talkers import Anthropic


def agent():
    talker = Anthropic(".", os.environ)
    for name in sys.stdin:
        print(talker.say(f"Write {name.strip()}."), flush=True)


def machine():
    with ScriptedModel() as model:
        for name in "abc":
            model.on(f"Write {name}.", Say(calls=[write(f"{name}.txt", f"{name}\n")]), Say("Done."))
        run = ["ctxproxy", "run", "--route", f"api.anthropic.com={model.url}", "--", sys.executable, __file__, "agent"]
        subprocess.run(run, check=True)
        print(*model.last.prompts, *model.rejections)


if __name__ == "__main__":
    agent() if sys.argv[1:] else machine()
