"""The cluster's two tables: which workers hold a lease, and which of them owns each model. Times are PostgreSQL's."""

from typing import NamedTuple

from voronoid_service.store.tables import LIVE, Transaction


class Worker(NamedTuple):
    id: int  # of its lease; it takes a new one whenever it joins
    name: str
    grpc: str
    http: str
    key: str  # other workers show it, to be believed about their callers
    draining: bool


_WORKER = ", ".join(f"workers.{field}" for field in Worker._fields)
_STORED = f"SELECT model FROM states WHERE snapshot = '{LIVE}'"
_EXPIRY = "clock_timestamp() + make_interval(secs => ?)"


def join(work: Transaction, worker: Worker, session: str, seconds: float) -> None:
    """`session` begins the names of the worker's connections. What it owned under an earlier lease is set free."""
    leave(work, session)
    work.execute(f"INSERT INTO workers VALUES (?, ?, ?, ?, ?, ?, ?, {_EXPIRY})", [*worker, session, seconds])
    work.execute(
        f"INSERT INTO leases (model) ({_STORED} EXCEPT SELECT model FROM leases) ORDER BY 1 ON CONFLICT DO NOTHING"
    )


def renew(work: Transaction, worker: Worker, seconds: float) -> bool:
    sql = f"UPDATE workers SET draining = ?, expires = {_EXPIRY} WHERE id = ? RETURNING 1"
    return bool(work.execute(sql, [worker.draining, seconds, worker.id]).fetchall())


def leave(work: Transaction, session: str) -> None:
    work.execute("DELETE FROM workers WHERE session = ?", [session])


def remove_expired(work: Transaction) -> list[str]:
    """Their models are set free. One that was paused within a transaction holds locks, so its connections go first."""
    sessions = [session for (session,) in work.execute("SELECT session FROM workers WHERE expires < now()")]
    if not sessions:
        return []
    sql = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE starts_with(application_name, ?)"
    work.executemany(sql, [[session] for session in sessions])
    return [name for (name,) in work.execute("DELETE FROM workers WHERE expires < now() RETURNING name")]


def workers(work: Transaction) -> list[Worker]:
    return [Worker(*row) for row in work.execute(f"SELECT {_WORKER} FROM workers ORDER BY name, id")]


def look_up(work: Transaction, model: str) -> tuple[Worker | None, bool]:
    """Its owner, and whether it is stored."""
    sql = f"SELECT {_WORKER} FROM leases JOIN workers ON worker = id WHERE model = ?"
    if row := work.execute(sql, [model]).fetchone():
        return Worker(*row), True
    return None, bool(work.execute(f"{_STORED} AND model = ?", [model]).fetchall())


def stored(work: Transaction, after: str) -> list[str]:
    return [name for (name,) in work.execute(f"{_STORED} AND model > ? ORDER BY model", [after.partition("\0")[0]])]


def free(work: Transaction) -> list[str]:
    return [name for (name,) in work.execute("SELECT model FROM leases WHERE worker IS NULL")]


def claim(work: Transaction, model: str, worker_id: int) -> int | None:
    """The ownership number, which no earlier owner of any model has had. None if another worker owns it."""
    row = work.execute(
        """INSERT INTO leases VALUES (?, ?, nextval('ownership')) ON CONFLICT (model)
        DO UPDATE SET worker = excluded.worker, number = excluded.number
        WHERE leases.worker IS NULL OR leases.worker = excluded.worker RETURNING number""",
        [model, worker_id],
    ).fetchone()
    return int(row[0]) if row else None


def hold(work: Transaction, model: str, number: int) -> bool:
    """If the number is still the model's, it stays so until this transaction ends."""
    sql = "SELECT 1 FROM leases WHERE model = ? AND number = ? AND worker IS NOT NULL FOR SHARE"
    return bool(work.execute(sql, [model, number]).fetchall())


def release(work: Transaction, model: str, number: int) -> None:
    work.execute("UPDATE leases SET worker = NULL WHERE model = ? AND number = ?", [model, number])
    sql = f"DELETE FROM leases WHERE model = ? AND number = ? AND NOT EXISTS ({_STORED} AND model = leases.model)"
    work.execute(sql, [model, number])
