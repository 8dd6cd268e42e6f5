import asyncio

import zmq

from engine.transport.post import Post
from engine.transport.site import Site


async def test_without_ipc_only_holders_of_the_key_get_in(tmp_path):
    site, stranger = (Site("run", str(tmp_path), zmq.curve_keypair()[1].decode()) for _ in range(2))
    inbox, friend, foe = Post(site, "0"), Post(site, "1"), Post(stranger, "2")
    got = asyncio.Queue()
    serving = asyncio.create_task(inbox.serve(lambda header, buffers: got.put_nowait((header, [*map(bytes, buffers)]))))
    for post, name in ((foe, "foe"), (friend, "friend")):
        post.connect("inbox", inbox.address)
        post.send("inbox", name, [b"pixels"])
        await asyncio.sleep(0.1)
    assert await asyncio.wait_for(got.get(), 20) == ("friend", [b"pixels"])
    assert got.empty()
    serving.cancel()
    await asyncio.wait([serving])
    for post in (inbox, friend, foe):
        post.close()
