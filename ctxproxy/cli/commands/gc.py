"""`ctxproxy gc`."""

from ctxproxy.cli import output
from ctxproxy.cli.common import AsJson, open_project
from ctxproxy.cli.proxy_options import name_unknown_variables
from ctxproxy.text import wording


def gc_command(as_json: AsJson = False) -> None:
    """Apply the retention settings now, and give the space back.

    Examples:
      ctxproxy gc                       # By the settings
      CTXPROXY_KEEP_DAYS=7 ctxproxy gc  # Keeping less, for once
    """
    name_unknown_variables()
    with open_project() as project:
        done = project.gc()
    if as_json:
        output.print_json(done)
    else:
        output.say(
            f"Deleted {wording.counted(done['snapshots_deleted'], 'snapshot')} and"
            f" {wording.counted(done['sessions_deleted'], 'session')}."
            f" The store went from {wording.size(done['bytes_before'])} to {wording.size(done['bytes_after'])}."
        )
