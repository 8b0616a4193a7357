"""voronoid.v1.SnapshotService."""

from voronoid_proto import reports
from voronoid_proto.v1 import snapshots_pb2 as pb
from voronoid_service.names import check_name
from voronoid_service.registry import Registry
from voronoid_service.store import snapshots, tables


def _describe(state: tables.State) -> pb.Snapshot:
    snapshot = pb.Snapshot(
        name=state.snapshot, automatic=state.automatic, revision=state.revision, learned=state.learned
    )
    snapshot.time.FromMicroseconds(round(state.taken * 1e6))
    return snapshot


class SnapshotServicer:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry

    async def CreateSnapshot(self, request: pb.CreateSnapshotRequest) -> pb.CreateSnapshotResponse:
        served = self._registry.get(request.model)
        check_name(request.name, "a snapshot's name")
        await served.stored(served.check_writable, brief=True)
        state = await self._registry.write(
            served.name, lambda work: snapshots.take_named(work, served.name, request.name)
        )
        return pb.CreateSnapshotResponse(snapshot=_describe(state))

    async def ListSnapshots(self, request: pb.ListSnapshotsRequest) -> pb.ListSnapshotsResponse:
        states = await self._registry.store.read(lambda transaction: snapshots.list_all(transaction, request.model))
        return pb.ListSnapshotsResponse(snapshots=map(_describe, states))

    async def DeleteSnapshot(self, request: pb.DeleteSnapshotRequest) -> pb.DeleteSnapshotResponse:
        await self._registry.write(
            request.model,
            lambda transaction: tables.delete(transaction, [snapshots.find(transaction, request.model, request.name)]),
        )
        return pb.DeleteSnapshotResponse()

    async def Rollback(self, request: pb.RollbackRequest) -> pb.RollbackResponse:
        served = await self._registry.roll_back(request.model, request.name)
        return pb.RollbackResponse(model=reports.info_message(served.model.info(), served.name, served.revision))
