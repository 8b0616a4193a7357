"""Makes the compose file's credentials, where they are missing: credentials.py FOLDER

Each subfolder is a volume that one service mounts. The services run as different users, so it is the mounts that
keep them from each other's secrets.
"""

import json
import secrets
import sys
from pathlib import Path

from voronoid.atomic import replacing
from voronoid_cli.live_demo import MODEL

OWNER_ONLY, ANY_USER = 0o600, 0o644


def keep(path: Path, text: str, mode: int) -> str:
    """Write the file unless it exists, and return what it holds."""
    if not path.exists():
        with replacing(path) as file:
            file.write(f"{text}\n".encode())
    path.chmod(mode)
    return path.read_text().strip()


def main(folder: Path) -> None:
    def secret(name: str, mode: int) -> str:
        return keep(folder / name, secrets.token_hex(32), mode)

    secret("grafana/password", ANY_USER)
    callers: dict[str, dict[str, object]] = {
        "admin": {"token": secret("server/admin-token", OWNER_ONLY), "role": "admin"},
        "prometheus": {"token": secret("prometheus/token", ANY_USER), "role": "read"},
        # It creates, dismisses and rebaselines, but only on its own model.
        "demo": {"token": secret("demo/token", OWNER_ONLY), "role": "admin", "models": [MODEL]},
    }
    tables = [
        "\n".join([f"[{name}]", *(f"{key} = {json.dumps(value)}" for key, value in fields.items())])
        for name, fields in callers.items()
    ]
    keep(folder / "server/tokens.toml", "\n\n".join(tables), OWNER_ONLY)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
