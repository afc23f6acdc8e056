# Sourced by the other scripts. Sets $root and $venv, and installs the project there when pyproject.toml has changed.
# PYTHON picks the interpreter of a new environment, and CTXPROXY_VENV its folder.

root=$(CDPATH= cd "$(dirname "$0")/.." && pwd)
venv=${CTXPROXY_VENV:-$root/.venv}
case $venv in /*) ;; *) venv=$PWD/$venv ;; esac

fail() {
    echo "$1" >&2
    exit 1
}

is_recent() {
    "$1" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null
}

find_python() {
    [ -z "${PYTHON:-}" ] || is_recent "$PYTHON" || fail "PYTHON names $PYTHON, which is not Python 3.11 or later."
    for candidate in "${PYTHON:-python3}" python3.14 python3.13 python3.12 python3.11; do
        is_recent "$candidate" && echo "$candidate" && return
    done
    fail "ctxproxy needs Python 3.11 or later. Install it, or name it in PYTHON."
}

# set_up base|dev
set_up() {
    wanted="$root $(cksum <"$root/pyproject.toml")"
    [ -x "$venv/bin/python" ] && [ "$(cat "$venv/installed-$1" 2>/dev/null)" = "$wanted" ] && return
    echo "Setting up $venv" >&2
    if [ ! -x "$venv/bin/python" ] || [ ! -x "$venv/bin/pip" ]; then
        python=$(find_python) || exit 1
        "$python" -m venv "$venv" >&2 || fail "$python cannot make a virtual environment. On Debian, install python3-venv."
    fi
    target=$root
    [ "$1" = base ] || target="${root}[dev]"
    # uv is many times quicker, but only pip reads pip's settings, such as a company's own index.
    { pip_install uv && uv_install --editable "$target"; } 2>/dev/null || pip_install --editable "$target" ||
        fail "The dependencies could not be installed. Check the network, and run this again."
    echo "$wanted" >"$venv/installed-base"
    echo "$wanted" >"$venv/installed-$1"
}

pip_install() {
    "$venv/bin/python" -m pip install --quiet --disable-pip-version-check "$@" >&2
}

uv_install() {
    "$venv/bin/uv" pip install --quiet --compile-bytecode --python "$venv/bin/python" "$@" >&2
}
