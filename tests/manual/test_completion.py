"""Presses Tab in a real bash and a real zsh, each on a terminal of its own."""

import os
import pty
import re
import select
import shutil
import subprocess

import pytest
from support import PROGRAM, TOP

# What is typed, and the line once Tab has completed it.
LINES = {
    "stepdiff ver": "stepdiff verdict",
    "stepdiff help bis": "stepdiff help bisect",
    "stepdiff sweep --max-w": "stepdiff sweep --max-waves",
    "stepdiff summary --format j": "stepdiff summary --format json",
    "stepdiff summary --format=h": "stepdiff summary --format=html",
    "stepdiff diff --by mo": "stepdiff diff --by module",
    "stepdiff verdict --rule s": "stepdiff verdict --rule spread",
    "stepdiff verdict --score p99": "stepdiff verdict --score p99",
    "stepdiff sweep --slurm a": "stepdiff sweep --slurm allocation",
    "stepdiff summary tra": "stepdiff summary trace.json",
    "stepdiff summary --brief tra": "stepdiff summary --brief trace.json",
    "stepdiff summary -o tra": "stepdiff summary -o trace.json",
    "stepdiff summary --metric tra": "stepdiff summary --metric tra",
    "stepdiff record -o run -- stepdif": "stepdiff record -o run -- stepdiff",
}
# Each shell prints its line between angle brackets on Ctrl-T, and clears it.
SHELLS = {
    "bash": (
        ["bash", "--norc", "-i"],
        """. completion.bash; bind -x '"\\C-t": echo "<<$READLINE_LINE"">>"; READLINE_LINE='""",
    ),
    "zsh": (
        ["zsh", "-f", "-i"],
        "fpath+=($PWD); autoload compinit; compinit -u -D; bindkey -e; "
        "show() { print -r \"<<$BUFFER\"'>>'; BUFFER= }; zle -N show; bindkey '^T' show",
    ),
}


def read_until(terminal, pattern):
    seen = ""
    while not (found := re.search(pattern, seen)):
        assert select.select([terminal], [], [], 60)[0], seen
        seen += os.read(terminal, 4096).decode(errors="replace")
    return found


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_commands_options_choices_and_files(tmp_path, shell):
    shutil.copy(TOP / "analyze/cli/completion.bash", tmp_path)
    shutil.copy(TOP / "analyze/cli/completion.zsh", tmp_path / "_stepdiff")
    (tmp_path / "trace.json").touch()
    command, setup = SHELLS[shell]
    environment = {
        "PATH": f"{PROGRAM.parent}:/usr/bin:/bin",
        "HOME": str(tmp_path),
        "TERM": "vt100",
    }
    terminal, own_end = pty.openpty()
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], own_end)
    command = ["setsid", "--ctty", *command]
    with subprocess.Popen(command, cwd=tmp_path, env=environment, **streams) as process:
        try:
            os.write(terminal, f"{setup}; echo re''ady\n".encode())
            read_until(terminal, "ready")
            for typed, wanted in LINES.items():
                os.write(terminal, f"{typed}\t\x14".encode())
                assert read_until(terminal, "<<(stepdiff.*)>>")[1].rstrip(" =") == wanted
        finally:
            process.kill()
            os.close(terminal)
            os.close(own_end)
