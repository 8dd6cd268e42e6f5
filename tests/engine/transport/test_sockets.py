import asyncio

import zmq

from engine.transport.packets import Note
from engine.transport.scratch import ScratchSpace
from engine.transport.sockets import LocalSockets


async def test_without_ipc_only_holders_of_the_key_get_in(tmp_path):
    scratch, stranger = (ScratchSpace("run", str(tmp_path), zmq.curve_keypair()[1].decode()) for _ in range(2))
    inbox = LocalSockets(scratch, "0")
    friend = LocalSockets(scratch, "1")
    foe = LocalSockets(stranger, "2")
    got = asyncio.Queue()
    serving = asyncio.create_task(
        inbox.serve(lambda header, buffers: got.put_nowait((header.sender, [*map(bytes, buffers)])))
    )
    for sockets, name in ((foe, "foe"), (friend, "friend")):
        sockets.connect("inbox", inbox.address)
        sockets.send(Note("inbox", name, "Hello", None), [b"pixels"])
        await asyncio.sleep(0.1)
    assert await asyncio.wait_for(got.get(), 20) == ("friend", [b"pixels"])
    assert got.empty()
    serving.cancel()
    await asyncio.wait([serving])
    for sockets in (inbox, friend, foe):
        sockets.close()
