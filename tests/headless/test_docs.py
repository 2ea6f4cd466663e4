import re
import shlex
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.slow
@pytest.mark.parametrize(("page", "report"), [("ct.md", "results/report.html"), ("slides.md", "result.html")])
def test_the_commands_in_a_guide_run(tmp_path, monkeypatch, command, page, report):
    monkeypatch.chdir(tmp_path)
    for line in re.findall(r"^sparsight (.*)", (DOCS / page).read_text(encoding="utf-8"), re.MULTILINE):
        command(*shlex.split(line, comments=True), *["--size", "128"] * line.startswith("ct phantom"))
    assert "<img" in (tmp_path / report).read_text(encoding="utf-8")


def test_every_link_leads_somewhere():
    links = [
        link
        for page in DOCS.glob("*.md")
        for link in re.findall(r"]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
    ]
    assert links
    assert [link for link in links if not (DOCS / link).exists()] == []
