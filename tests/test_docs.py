"""Every `python` and `sh` block of the manual runs, in the folder that the demo leaves."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
    if BLOCK.search(page.read_text(encoding="utf-8"))
]


def run_shell(block, run):
    """Plain askwise commands run in this process, which saves importing everything each time."""
    commands = [line for line in block.replace("\\\n", " ").splitlines() if line.strip()]
    if all(line.startswith("askwise ") and not set(line) & set("|<>&$;") for line in commands):
        for command in commands:
            result = run(*shlex.split(command, comments=True)[1:])
            assert result.code == 0, f"{command}\n{result.err}"
    else:
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        subprocess.run(["bash", "-e", "-c", block], check=True, env=os.environ | {"PATH": path})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_examples_run(page, demo_folder, tmp_path, monkeypatch, run):
    monkeypatch.chdir(shutil.copytree(demo_folder, tmp_path / "demo"))
    names = {"__name__": "example"}
    for language, block in BLOCK.findall(page.read_text(encoding="utf-8")):
        if language == "python":
            exec(compile(block, str(page), "exec"), names)
        else:
            run_shell(block, run)
