"""Who reaches whom among a run's hosts."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from engine.kit.addresses import host_and_port, is_loopback
from engine.kit.errors import Refused
from engine.transport.keys import Keys


@dataclass(frozen=True)
class HostNetwork:
    """One host's view. Two hosts are linked if either listens; two that only dial are relayed by a listener."""

    here: str
    listeners: frozenset[str]
    addresses: dict[str, str]
    """Read at every attempt, so it may change. A port 0 of this host's own is replaced by the one that it got."""
    keys: Keys | None
    stream_ports: Mapping[str, int | None] = field(default_factory=dict)
    """Each listener's second port, where it is not the next after its address's."""

    def is_linked(self, peer: str) -> bool:
        return peer != self.here and not self.listeners.isdisjoint((peer, self.here))

    def dials(self, peer: str) -> bool:
        return peer in self.listeners and (self.here not in self.listeners or self.here < peer)

    def next_hop(self, host: str) -> str:
        return host if self.is_linked(host) else min(self.listeners)


def network_of(here: str, hosts: Mapping[str, str | None], keys: str | Path | None) -> HostNetwork:
    """The network of hosts with these addresses, as `here` sees it."""
    addresses = {name: address for name, address in hosts.items() if address}
    if not addresses and len(hosts) > 1:
        raise Refused(f"--process: no process has an address. Add processes: {{{here}: {{address: tcp://HOST:7100}}}}.")
    network = HostNetwork(here, frozenset(addresses), addresses, None)
    if keys:
        return replace(network, keys=Keys.read(Path(keys), here, filter(network.is_linked, hosts)))
    if far := [address for address in addresses.values() if not is_loopback(host_and_port(address)[0])]:
        raise Refused(
            f"{far[0]} needs keys. Run `engine keys keys`, copy that folder to each machine, and add --keys keys."
        )
    return network
