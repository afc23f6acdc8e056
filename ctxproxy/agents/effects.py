"""What a tool call does beyond the files that it changes in the workspace. These are guesses from its arguments."""

import re
from collections.abc import Iterator

from ctxproxy.agents import programs, shell, tools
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


def outside_commands(call: Block) -> list[str]:
    """Those parts of its shell commands that change something elsewhere."""
    found = (command[each.start() :] for command in tools.commands(call) for each in _OUTSIDE.finditer(command))
    return [re.split(r"[;&|\n]", rest.lstrip(" \t\n;&|("))[0].strip() for rest in found]


def paths_written(call: Block) -> list[str]:
    named = tools.paths(call) if tools.is_editor(call) else []
    return named + [path for command in tools.commands(call) for path in _written_by(command)]


def is_device(path: str) -> bool:
    return path.startswith(("/dev/", "/proc/"))


def _written_by(command: str) -> Iterator[str]:
    for stage in shell.stages(command):
        reach = programs.reach_of(stage)
        yield from (*stage.redirected, *reach.folders, *(reach.paths if reach.scope == "named" else ()))
        if stage.program == "sqlite3":
            yield from stage.operands[:1]
