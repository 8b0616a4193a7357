import re

from tests.service.support import ROOT


def test_the_first_example_learns_flags_and_promotes(server, capsys):
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    assert "127.0.0.1:50051" in code
    exec(code.replace("127.0.0.1:50051", server.address), {})
    accuracy, flagged, drifting, labels = capsys.readouterr().out.splitlines()
    assert float(accuracy.split()[-1]) > 0.9
    assert (flagged, drifting) == ("flagged: 1.0", "drifting: True")
    assert labels.count("cavitation") == 3


def test_every_link_between_pages_leads_somewhere():
    pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
    links = [page.parent / link for page in pages for link in re.findall(r"\]\((?!https:)([^)#]+)", page.read_text())]
    assert links
    assert [link for link in links if not link.exists()] == []


def test_the_three_commands_are_those_that_the_manual_runs():
    (commands,) = re.findall(r"```sh\n.*?```", (ROOT / "docs" / "served-models.md").read_text(), re.DOTALL)
    assert commands in (ROOT / "README.md").read_text()
