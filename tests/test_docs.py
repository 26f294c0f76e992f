"""Every `python` and `sh` block of the manual runs, in the folder that the demo leaves.

Output that a page shows is checked: a comment after `print(...)`, and a `text` block that directly
follows the code. In both, "..." stands for any text.
"""

import inspect
import io
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```(?:\n\n```text\n(.*?)^```)?", re.M | re.S)
SHOWN = re.compile(r"\s*print\(.*\)  # (.*)")
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
    if BLOCK.search(page.read_text(encoding="utf-8"))
]


def pattern(shown):
    return ".*".join(map(re.escape, " ".join(shown.split()).split("...")))


def run_python(block, names):
    lines, output = block.splitlines(), io.StringIO()

    def checked_print(*values, **options):
        print(*values, **options | {"file": (text := io.StringIO())})
        output.write(text.getvalue())
        if shown := SHOWN.fullmatch(lines[inspect.currentframe().f_back.f_lineno - 1]):
            printed = " ".join(text.getvalue().split())
            assert re.fullmatch(pattern(shown[1]), printed), f"{shown[0]} printed {printed}"

    names["print"] = checked_print
    exec(compile(block, "example", "exec"), names)
    return output.getvalue()


def run_shell(block, run):
    """Plain askwise commands run in this process, which saves importing everything each time."""
    commands = [line for line in block.replace("\\\n", " ").splitlines() if line.strip()]
    if not all(line.startswith("askwise ") and not set(line) & set("|<>&$;") for line in commands):
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        shell = ["bash", "-e", "-c", block]
        return subprocess.check_output(shell, env=os.environ | {"PATH": path}, text=True)
    output = ""
    for command in commands:
        result = run(*shlex.split(command, comments=True)[1:])
        assert result.code == 0, f"{command}\n{result.err}"
        output += result.err + result.out
    return output


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_examples_run_and_print_what_is_shown(page, demo_folder, tmp_path, monkeypatch, run):
    monkeypatch.chdir(shutil.copytree(demo_folder, tmp_path / "demo"))
    names = {"__name__": "example"}
    for language, block, shown in BLOCK.findall(page.read_text(encoding="utf-8")):
        output = run_python(block, names) if language == "python" else run_shell(block, run)
        for line in shown.splitlines():
            assert re.search(pattern(line), " ".join(output.split())), f"{line}\nnot in\n{output}"


def test_a_wrong_output_is_caught():
    with pytest.raises(AssertionError, match="printed 4"):
        run_python("print(2 + 2)  # 5", {})
