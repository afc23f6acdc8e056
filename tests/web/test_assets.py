import re
from pathlib import Path

from ctxproxy.web import assets

STATIC = Path(assets.__file__).with_name("static")


def test_the_page_needs_one_style_sheet_and_one_script_which_hold_all_the_others(ui):
    def fetch(path):
        return ui.request("GET", path, params={"token": ui.token})

    _, styles, script = (fetch(path).text for path in re.findall(r'"(/static/.*?)"', fetch("/").text))
    assert all(path.read_text() in styles for path in STATIC.glob("css/*.css") if path.stem != "page")
    assert all(path.read_text().partition("\n")[0] in script for path in STATIC.rglob("*.js"))
    assert not re.findall(r"(?m)^(?:@?import|export)\b.*", styles + script)
    assert fetch("/static/nothing.js").status_code == 404


def test_every_imported_name_is_exported():
    """A browser checks this for modules, but not once they are joined."""
    for path in STATIC.rglob("*.js"):
        for names, source in re.findall(r'import \{(.*)\} from "(.*)"', path.read_text()):
            exported = re.findall(r"(?m)^export (?:async )?\w+ (\w+)", (path.parent / source).read_text())
            assert set(re.findall(r"\w+", names)) <= set(exported), path
