"""What a tool call does beyond the files that it changes in the workspace. These are guesses from its arguments."""

import re
import shlex

from ctxproxy.agents import tools
from ctxproxy.dialects import Block

_OUTSIDE = re.compile(
    r"""(?:^|[\s;&|(])(?:
        git\s+(?:-\S+\s+(?:\S+\s+)?)*push
      | gh\s+(?:pr|issue|release|repo)\s+(?:create|merge|close|comment|delete|edit)
      | (?:npm|pnpm|yarn|bun|cargo|poetry|uv|flit|hatch)\s+publish | twine\s+upload | (?:gem|docker|podman)\s+push
      | (?:\S*manage\.py|django-admin|prisma|flyway|sqlx|knex|diesel|rails|rake|artisan|sequelize|run)
        \s+(?:db:)?migrat\w+
      | alembic\s+(?:upgrade|downgrade) | prisma\s+db\s+push
      | (?:psql|mysql|mongosh|redis-cli)\s
      | (?:terraform|tofu)\s+(?:apply|destroy) | pulumi\s+(?:up|destroy)
      | kubectl\s+(?:apply|delete|create|scale|rollout)
      | helm\s+(?:install|upgrade|uninstall)
      | (?:vercel|netlify|fly|firebase|wrangler|serverless|cdk|gcloud\s+\w+)\s+deploy
      | aws\s+(?:s3\s+(?:cp|sync|rm|mv)|\S+\s+(?:create|delete|put|update)-)
      | curl\s[^|;&]*(?:(?:-X|--request)\s*(?:POST|PUT|PATCH|DELETE)|\s(?:-d|--data\S*|-F|-T)\s) | (?:scp|ssh)\s
      | (?:apt|apt-get|brew|dnf|pip3?|pipx)\s+(?:install|uninstall|remove) | npm\s+(?:i|install)\s+-g | sudo\s
    )""",
    re.VERBOSE,
)
_WRITING_TOOL = re.compile("write|edit|patch|replace|create|delete|insert|^exec$", re.IGNORECASE)
_CHANGE_EVERY_OPERAND = ("rm", "rmdir", "mv", "touch", "mkdir", "tee", "truncate")
_CHANGE_LAST_OPERAND = ("cp", "ln", "install", "rsync", "chmod", "chown")


def outside_commands(call: Block) -> list[str]:
    """Those parts of its shell commands that change something elsewhere."""
    found = (command[each.start() :] for command in tools.commands(call) for each in _OUTSIDE.finditer(command))
    return [re.split(r"[;&|\n]", rest.lstrip(" \t\n;&|("))[0].strip() for rest in found]


def paths_written(call: Block) -> list[str]:
    named = tools.paths(call) if _WRITING_TOOL.search(call.name) else []
    return named + [path for command in tools.commands(call) for path in _written_by(command)]


def is_device(path: str) -> bool:
    return path.startswith(("/dev/", "/proc/"))


def _written_by(command: str) -> list[str]:
    # A here-document is content, not commands.
    script = re.sub(r"<<-?\s*['\"]?(\w+)['\"]?([^\n]*)\n.*?\n\s*\1\b", r"\2", command[:20_000], flags=re.DOTALL)
    lexer = shlex.shlex(script.replace("\n", " ; "), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        words = list(lexer)
    except ValueError:
        return []
    written: list[str] = []
    stage: list[str] = []
    for before, word in zip(["", *words], [*words, ";"], strict=True):
        if before in (">", ">>", "&>", ">|"):
            written.append(word)
        elif word in (";", "&&", "||", "|", "&", "(", ")"):
            written += _operands_changed(stage)
            stage = []
        elif ">" not in word and "<" not in word:
            stage.append(word)
    return [re.sub(r"^\$\{?HOME\}?", "~", path) for path in written]


def _operands_changed(stage: list[str]) -> list[str]:
    operands = [word for word in stage[1:] if not word.startswith("-")]
    if not operands:
        return []
    if stage[0] in _CHANGE_EVERY_OPERAND:
        return operands
    if stage[0] == "sqlite3":
        return operands[:1]
    edits_in_place = stage[0] == "sed" and any(word.startswith("-i") for word in stage)
    return operands[-1:] if stage[0] in _CHANGE_LAST_OPERAND or edits_in_place else []
