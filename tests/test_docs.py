"""The manual's examples run and print what it shows, and its links lead somewhere.

docs/internals.md says which blocks are run.
"""

import doctest
import io
import re
import shlex
import shutil
from contextlib import redirect_stdout
from pathlib import Path

import pytest
from click.testing import CliRunner

from regions._cli import main
from regions._cli.ending import FAILED, INCOMPLETE

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "paper_figures/README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^(<!-- not run\b[^\n]*-->\n+)?```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def examples(text):
    """The language and code of each block to run, and the output shown for it or None."""
    blocks = BLOCK.findall(text)
    for (skipped, language, code), (_, kind, shown) in zip(blocks, [*blocks[1:], ("", "", "")], strict=False):
        if not skipped and (language == "python" or (language, kind) == ("sh", "text")):
            yield language, code, shown if kind == "text" else None


def run_python(code, names):
    with redirect_stdout(io.StringIO()) as printed:
        exec(code, names)
    return printed.getvalue()


def run_command(line):
    program, *words = shlex.split(line, comments=True)
    assert program == "regions", f"mark the block as not run: {line}"
    result = CliRunner().invoke(main, words, catch_exceptions=False)
    assert result.exit_code in (0, FAILED, INCOMPLETE), result.output
    return result.stdout


def check_examples(text):
    names = {}
    for language, code, shown in examples(text):
        if language == "python":
            printed = run_python(code, names)
        else:
            printed = "".join(map(run_command, filter(None, code.splitlines())))
        same = shown is None or doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS)
        assert same, f"{code}\nprints\n{printed}\nbut the page shows\n{shown}"


def name(page):
    return page.relative_to(ROOT).as_posix()


def read(page):
    return page.read_text(encoding="utf-8")


@pytest.mark.parametrize("page", [page for page in PAGES if any(examples(read(page)))], ids=name)
def test_examples_print_what_the_page_shows(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    check_examples(read(page))


@pytest.mark.parametrize(
    ("block", "right", "wrong"),
    [
        ("```python\nprint(2 / 3)\n```", "0.66...", "0.67..."),
        ("```python\nprint(1)\nprint(2)\n```", "1\n2", "1"),
        ("```sh\nregions --help  # a comment\n```", "Usage: ...", "Use: ..."),
    ],
)
def test_a_wrong_output_is_noticed_unless_its_block_is_marked(block, right, wrong):
    check_examples(f"{block}\n\n```text\n{right}\n```")
    with pytest.raises(AssertionError, match="but the page shows"):
        check_examples(f"{block}\n\nIt prints:\n\n```text\n{wrong}\n```")
    check_examples(f"<!-- not run: needs a download -->\n{block}\n\n```text\n{wrong}\n```")


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_to_files_and_headings(page):
    for link in re.findall(r'(?:\]\(|src=")(?!https?:)([^)"\s]+)', BLOCK.sub("", read(page))):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", read(target).lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings], link


def test_ci_runs_the_readmes_test_command():
    (command,) = re.findall(r"^pip install .*pytest.*$", read(ROOT / "README.md"), re.MULTILINE)
    assert " && ".join(read(ROOT / ".ci/run").splitlines()).count(f" && {command} && ") == 1
