# Sourced by the other scripts. Sets $root and $venv, and installs the project there when pyproject.toml has changed.
# PYTHON picks the interpreter, and CTXPROXY_VENV the folder.

root=$(cd "$(dirname "$0")/.." && pwd)
venv=${CTXPROXY_VENV:-$root/.venv}

find_python() {
    for candidate in ${PYTHON:-python3 python3.14 python3.13 python3.12 python3.11}; do
        if "$candidate" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            echo "$candidate"
            return
        fi
    done
    echo "ctxproxy needs Python 3.11 or later. Install it, or name it in PYTHON." >&2
    return 1
}

# set_up base|dev
set_up() {
    wanted="$root $(cksum <"$root/pyproject.toml")"
    [ "$(cat "$venv/installed-$1" 2>/dev/null)" = "$wanted" ] && return
    python=$(find_python) || exit 1
    echo "Setting up $venv" >&2
    [ -x "$venv/bin/pip" ] || "$python" -m venv "$venv" >&2
    "$venv/bin/pip" install --quiet --disable-pip-version-check uv >&2
    target=$root
    [ "$1" = dev ] && target="$root[dev]"
    "$venv/bin/uv" pip install --quiet --compile-bytecode --python "$venv/bin/python" --editable "$target" >&2
    echo "$wanted" >"$venv/installed-base"
    echo "$wanted" >"$venv/installed-$1"
}
