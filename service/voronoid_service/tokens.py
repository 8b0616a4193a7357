"""Reads tokens from a file or the environment.

A token may have been typed anywhere by mistake, so no message here quotes the file, or even its name.
"""

import os
import re
import tomllib
from pathlib import Path
from typing import Any

from voronoid_service.access import Caller, Role, fingerprint
from voronoid_service.addresses import StartError

VARIABLE = "VORONOID_TOKEN"
SHORTEST, LONGEST = 16, 1024


def from_environment() -> dict[bytes, Caller]:
    token = os.environ.get(VARIABLE, "").strip()
    return {_checked(token, VARIABLE): Caller(VARIABLE, Role.admin)} if token else {}


def from_file(path: Path) -> dict[bytes, Caller]:
    tokens: dict[bytes, Caller] = {}
    for number, (name, entry) in enumerate(_read(path).items(), 1):
        where = f"entry {number} of the --tokens file"
        caller = _caller(name, entry, where)
        token = _checked(entry["token"], f"the token in {where}")
        if token in tokens:
            raise StartError(f"{where} has the same token as an earlier one")
        tokens[token] = caller
    if not tokens:
        raise StartError("the --tokens file has no tokens")
    if any(fingerprint(caller.name) in tokens for caller in tokens.values()):
        raise StartError("a name in the --tokens file is also a token, and names are logged")
    return tokens


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise StartError(f"cannot read the --tokens file: {error.strerror}") from None
    except UnicodeDecodeError:
        raise StartError("the --tokens file must be saved as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        place = str(error).rpartition("(")[2].rstrip(")")
        raise StartError(f"the --tokens file is not valid TOML {place}") from None


def _caller(name: str, entry: Any, where: str) -> Caller:
    # A misspelt `models` must not pass for "all models".
    if not (isinstance(entry, dict) and entry.keys() - {"models"} == {"token", "role"}):
        raise StartError(f"{where} must be a [name] with token, role, optionally models, and nothing else")
    role, models = Role.__members__.get(str(entry["role"]).lower()), entry.get("models")
    if role is None:
        raise StartError(f"the role in {where} must be read, learn or admin")
    if models is None:
        return Caller(name, role)
    if not (isinstance(models, list) and models and all(isinstance(model, str) for model in models)):
        raise StartError(f'models in {where} must be a list of names, such as ["a", "b"], or be left out for all')
    return Caller(name, role, frozenset(models))


def _checked(token: Any, what: str) -> bytes:
    if not (isinstance(token, str) and re.fullmatch(f"[!-~]{{{SHORTEST},{LONGEST}}}", token.strip())):
        raise StartError(
            f"{what} must be text of {SHORTEST} to {LONGEST:,} printable ASCII characters, with no spaces."
            " This makes one: openssl rand -hex 32"
        )
    return fingerprint(token.strip())
