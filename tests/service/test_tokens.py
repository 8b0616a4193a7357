"""Tokens as people write them."""

import random
import re

import pytest

from tests.service.support import ROOT
from voronoid_service import tokens
from voronoid_service.access import Access, Caller, Proof, Role
from voronoid_service.addresses import StartError

SECRET = "0123456789abcdefSECRET"
CLEAN = f'[ops]\ntoken = "{SECRET}"\nrole = "learn"\nmodels = ["größe"]\n'


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "tokens").write_bytes(content.encode() if isinstance(content, str) else content)
        return tokens.from_file(tmp_path / "tokens")

    return read


def caller_of(known, token=SECRET):
    return Access(known).identify(Proof.of(f"Bearer {token}", None))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "# a note\n\n" + CLEAN.replace('"', "'").replace("learn", "Learn").rstrip(),
        CLEAN.replace(SECRET, f" {SECRET} "),
        f'ops = {{ role = "learn", models = ["größe"], token = "{SECRET}" }}',
    ],
)
def test_a_file_is_read_however_it_was_saved(read, text):
    assert caller_of(read(text)) == Caller("ops", Role.learn, frozenset({"größe"}))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("# nothing yet", "no tokens"),
        (SECRET, "not valid TOML at end"),
        (CLEAN.replace(f'"{SECRET}"', SECRET), "not valid TOML at line 2"),
        (f"[{SECRET}]\n[{SECRET}]\n", "not valid TOML at line 2"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        (f'{SECRET} = "admin"', "entry 1"),
        (CLEAN.replace("models", "model"), "nothing else"),
        (CLEAN.replace('role = "learn"', ""), "token, role"),
        (CLEAN.replace("learn", SECRET), "read, learn or admin"),
        (CLEAN.replace('["größe"]', "[]"), "list of names"),
        (CLEAN.replace('["größe"]', '"abc"'), "list of names"),
        (CLEAN.replace(SECRET, SECRET[-15:]), "16 to"),
        (CLEAN.replace(SECRET, f"{SECRET} {SECRET}"), "no spaces"),
        (CLEAN.replace(f'"{SECRET}"', "12345678901234567"), "must be text"),
        (CLEAN + CLEAN.replace("ops", "other"), "entry 2 .* same token"),
        (CLEAN.replace("ops", SECRET), "names are logged"),
    ],
)
def test_a_faulty_file_is_refused_without_being_quoted(read, content, cause):
    with pytest.raises(StartError, match=cause) as caught:
        read(content)
    assert "SECRET" not in str(caught.value)


def test_a_mangled_file_never_leaks_or_crashes(read):
    rng, refusals = random.Random(0), []
    for _ in range(500):
        text = list(CLEAN * rng.choice([1, 1, 2]))
        for _ in range(rng.randint(1, 3)):
            text[rng.randrange(len(text))] = rng.choice(["", "\n", "\0", f"({SECRET}", *"[]{}=\"'.,#\\("])
        try:
            read("".join(text))
        except StartError as error:
            refusals.append(str(error))
    assert len(refusals) > 300
    assert not any("SECRET" in message for message in refusals)


def test_a_token_given_in_place_of_the_file_is_not_repeated(tmp_path):
    with pytest.raises(StartError, match=r"^cannot read the --tokens file: No such file or directory$"):
        tokens.from_file(tmp_path / SECRET)


def test_the_environment_gives_one_admin_token(monkeypatch):
    monkeypatch.setenv("VORONOID_TOKEN", f"{SECRET}\n")
    assert caller_of(tokens.from_environment()) == Caller("VORONOID_TOKEN", Role.admin)
    monkeypatch.setenv("VORONOID_TOKEN", "short")
    with pytest.raises(StartError, match="VORONOID_TOKEN must be text of 16"):
        tokens.from_environment()


def test_the_manuals_file_is_valid_once_its_tokens_are_filled_in(read):
    (text,) = re.findall(r"```toml\n(.*?)```", (ROOT / "docs/access.md").read_text(), re.DOTALL)
    with pytest.raises(StartError, match="16 to"):  # so that nobody serves with the tokens of the manual
        read(text)
    known = read(re.sub(r'"\.\.\."', lambda blank: f'"{SECRET}{blank.start()}"', text))
    assert {caller.role for caller in known.values()} == set(Role)
