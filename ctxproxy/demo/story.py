"""The demo: a scripted model and a small agent, through the real proxy, with the real commands."""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, chdir, closing, contextmanager, redirect_stderr
from dataclasses import replace
from pathlib import Path

from ctxproxy.config import Settings
from ctxproxy.demo.agent import Agent
from ctxproxy.launch.running import proxy_for
from ctxproxy.lookup.costs import total_cost
from ctxproxy.network import Network
from ctxproxy.recording import Client
from ctxproxy.state.app import App
from ctxproxy.testing.model import Say, ScriptedModel, tool

Narrate = Callable[[str, str], None]
"""Prints a text in a tone."""
Command = Callable[[list[str]], object]
"""Runs a ctxproxy command, which prints its own output."""

_CART = "def total(items):\n    return sum(item.price for item in items)\n"
_FILES = {
    "src/cart.py": _CART,
    "src/tax.py": "RATE = 0.2\n",
    "build.log": "".join(
        f"[{line:05}] compiling module_{line * 7919 % 1000:03} ... ok in {line % 97:02} ms\n" for line in range(2040)
    ),
}
_REVIEW, _MODULES = "Review every module.", 40
_NO_GIT_SETTINGS = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
_SHIPPING = "FEE=5\nFREE_FROM=50\n"
_TEST = '. ./shipping.sh\n[ "$FEE" -lt "$FREE_FROM" ] || { echo "FAIL: the fee is $FEE"; exit 1; }\n'
_COMMIT = "Ship everything for free, and commit."
_TASKS = {
    "Add express shipping.": ["echo EXPRESS=12 >> shipping.sh", "echo 'Express takes a day.' > NOTES.md"],
    "Keep the prices in cents.": [
        "echo 'Prices are in cents.' >> NOTES.md",
        "sed 's/FEE=5/FEE=500/; s/=12/=1200/' shipping.sh > new && mv new shipping.sh",
    ],
    "Add a price for returns.": ["echo RETURNS=300 >> shipping.sh", "echo 'Returns cost extra.' >> NOTES.md"],
}
_DESIGNS = {
    "Add discounts as a percentage.": _CART
    + "\n\ndef discounted(items, percent):\n    return total(items) * (1 - percent / 100)\n",
    "Add discounts as coupons.": _CART
    + "\n\nCOUPONS = {'WELCOME': 5}\n"
    + "\n\ndef discounted(items, code):\n    return total(items) - COUPONS.get(code, 0)\n",
}


class Story:
    def __init__(self, narrate: Narrate, command: Command, stack: ExitStack) -> None:
        self._narrate, self._command, self._stack = narrate, command, stack
        root = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ctxproxy-demo-"))).resolve()
        self.folder = root / "shop"
        for name, content in _FILES.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(content)
        self.model = stack.enter_context(ScriptedModel())
        self.app = stack.enter_context(closing(App(Settings(root / "state", terminal_notify=False))))
        stack.enter_context(_only_settings({"CTXPROXY_HOME": str(self.app.settings.home), **_NO_GIT_SETTINGS}))
        stack.enter_context(chdir(self.folder))
        _script(self.model)

    def play(self) -> None:
        self._narrate("quiet", "A scripted model and a small agent talk through the real proxy, in a scratch folder.")
        agent = self._stack.enter_context(self._agent(self.folder))
        self._chapter("1. Three turns. The third reads a huge log, and a shell command deletes src/.")
        for prompt in ("What does this project do?", "Write a README.", "Why is the build slow?"):
            self._turn(agent, prompt)
        self._show_folder()
        self._run("log")

        self._chapter("2. The big read has raised an alert.")
        deadline = time.monotonic() + 10
        while not self.app.store.alerts.of(str(self.folder)) and time.monotonic() < deadline:
            time.sleep(0.02)
        self._run("alerts")

        self._chapter("3. Rewind: turn 3 never happened, in the files or for the model.")
        self._run("rewind 3 --yes")
        self._show_folder()

        self._chapter("4. A rewind is never final.")
        self._run("undo --yes")
        self._show_folder()
        self._run("redo --yes")

        self._chapter("5. The same agent carries on. It still sends turn 3, and the proxy leaves it out.")
        self._turn(agent, "Check the end of build.log only.")
        self._show_upstream()

        self._chapter("6. Replay asks again from an earlier point, and touches nothing.")
        self._run("replay 2 --prompt 'Suggest a name for it.' -n 3")

        self._chapter("7. Fork the context, try two designs, and keep the better.")
        self._run("fork -n 2")
        (session,) = self.app.store.sessions.recent(str(self.folder))
        for fork, prompt in zip(self.app.store.sessions.forks_of(session.id), _DESIGNS, strict=True):
            with self._agent(Path(fork.workspace)) as forked:
                self._turn(forked, prompt, f" in {fork.name}")
        self._run("compare")
        self._run("pick fork-2 --yes")
        # mitmproxy hands every new connection in a process to the proxy that was started last, so start one more.
        history, agent = agent.messages, self._stack.enter_context(self._agent(self.folder))
        agent.messages = history

        self._chapter("8. The commands also work in the agent's own chat, at no cost in tokens.")
        self._turn(agent, "ctx log")
        self._turn(agent, "Thanks.")
        self._show_upstream()

        self._chapter(f"9. A long task reads {_MODULES} files. With --trim, old outputs become stubs when that pays.")
        plain, trimmed = self._review("plain", trim=False), self._review("trimmed", trim=True)
        self._narrate("modified", f"\nThe same task cost {1 - trimmed / plain:.0%} less, by the model's own counts.")
        self._play_history()
        self._narrate("title", "\nNow with your own agent: ctxproxy run -- claude")

    def _play_history(self) -> None:
        folder = self.folder.with_name("shipping")
        folder.mkdir()
        (folder / "shipping.sh").write_text(_SHIPPING)
        (folder / "test.sh").write_text(_TEST)
        with chdir(folder), self._agent(folder) as agent:
            self._chapter("10. In a repository, a rewind takes back the agent's commits too.")
            if shutil.which("git"):
                for line in ("init -q", "config user.name Demo", "config user.email demo@example.invalid", "add ."):
                    _git(line)
                _git("commit -qm 'Charge for shipping'")
                self._turn(agent, _COMMIT)
                self._show_git("log --oneline")
                self._run("rewind last --yes")
                self._show_git("log --oneline")
                self._show_git("status")
            else:
                self._narrate("quiet", "git is not installed, so this part is left out.")

            self._chapter("11. Somewhere in three turns the test broke. Bisect finds the step, and blame the lines.")
            for prompt in _TASKS:
                self._turn(agent, prompt)
            self._run("bisect --check 'sh test.sh'")
            self._run("blame shipping.sh")

    def _show_git(self, line: str) -> None:
        self._narrate("ref", f"\n$ git {line}")
        self._narrate("plain", _git(line).rstrip())

    def _review(self, name: str, *, trim: bool) -> float:
        """Plays the long task in a folder of its own, and returns what it cost."""
        folder = self.folder.with_name(name)
        folder.mkdir()
        for number in range(_MODULES):
            (folder / f"module{number}.py").write_text(_CART.replace("total", f"total_{number}") * 120)
        # The prompt cache forgets what came before, so that both runs start alike.
        self.model.skip(3600)
        with closing(App(replace(self.app.settings, trim=trim))) as app, self._agent(folder, app) as agent:
            self._turn(agent, _REVIEW, " with --trim" if trim else "")
        with chdir(folder):
            self._run("ops" if trim else "bloat")
            self._run("status")
        (session,) = self.app.store.sessions.recent(str(folder))
        frames = self.app.store.frames.many([node.id for node in self.app.store.nodes.of_session(session.id)])
        return total_cost(self.app.prices, list(frames.values())) or 0

    @contextmanager
    def _agent(self, folder: Path, app: App | None = None) -> Iterator[Agent]:
        network = Network([f"api.anthropic.com={self.model.url}"], environ={})
        client = Client(os.urandom(6).hex(), str(folder))
        with proxy_for(app or self.app, network, client) as run, closing(Agent(folder, run.variables)) as agent:
            yield agent

    def _chapter(self, title: str) -> None:
        self._narrate("title", f"\n{title}")

    def _turn(self, agent: Agent, prompt: str, where: str = "") -> None:
        self._narrate("ref", f"\nyou{where}> {prompt}")
        self._narrate("plain", f"agent> {agent.say(prompt).replace('````', '').replace(chr(10) * 3, chr(10)).strip()}")

    def _run(self, line: str) -> None:
        self._narrate("ref", f"\n$ ctxproxy {line}")
        # Progress and hints are part of the story.
        with redirect_stderr(sys.stdout):
            self._command(shlex.split(line))
        sys.stdout.flush()

    def _show_folder(self) -> None:
        files = sorted(str(path.relative_to(self.folder)) for path in self.folder.rglob("*") if path.is_file())
        self._narrate("modified", f"\nOn disk: {'  '.join(files)}")

    def _show_upstream(self) -> None:
        call = self.model.last
        self._narrate(
            "modified",
            f"\nThe model was sent {call.input_tokens:,} tokens, {call.cache_read_tokens:,} of them cached,"
            " with these prompts:",
        )
        self._narrate("modified", "\n".join(f"  {prompt}" for prompt in call.prompts))


def _git(line: str) -> str:
    return subprocess.run(["git", *shlex.split(line)], check=True, capture_output=True, text=True).stdout


def _script(model: ScriptedModel) -> None:
    def say(text: str = "", name: str = "", **arguments: str) -> Say:
        return Say(text, [tool(name, dict(arguments))] if name else [], thinking=False)

    model.on("What does this project do?", say("", "Read", file_path="src/cart.py"), say("It totals a shopping cart."))
    model.on(
        "Write a README.",
        say("", "Write", file_path="README.md", content="# Shop\n\nTotals a cart.\n"),
        say("Written."),
    )
    model.on(
        "Why is the build slow?",
        say("", "Read", file_path="build.log"),
        say("", "Bash", command="rm -r src"),
        say("I deleted src/, so there is less to build."),
    )
    model.on(
        "Check the end of build.log only.",
        say("", "Bash", command="tail -n 3 build.log"),
        say("Each module takes under 100 ms. The build is fine."),
    )
    model.on("Suggest a name for it.", Say(texts=["Tally.", "Till.", "Cartographer."], thinking=False))
    for prompt, content in _DESIGNS.items():
        model.on(prompt, say("", "Write", file_path="src/cart.py", content=content), say(f"Added {prompt[4:]}"))
    reads = [say("", "Read", file_path=f"module{number}.py") for number in range(_MODULES)]
    model.on(_REVIEW, *reads, say("They all total a cart."))
    free = "echo FEE=0 >> shipping.sh && git commit -qam 'Ship for free'"
    model.on(_COMMIT, say("", "Bash", command=free), say("Committed."))
    for prompt, commands in _TASKS.items():
        model.on(prompt, *(say("", "Bash", command=each) for each in commands), say("Done."))
    model.on("Thanks.", say("You are welcome."))


@contextmanager
def _only_settings(variables: dict[str, str]) -> Iterator[None]:
    """The commands and git read settings from the environment, and the user's own must not reach the demo."""
    own = [each for each in os.environ if each.startswith(("CTXPROXY_", "OTEL_", "GIT_"))]
    saved = {each: os.environ.pop(each) for each in own}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            del os.environ[name]
        os.environ.update(saved)
