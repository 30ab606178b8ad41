"""Lead this process's connections to the gateway, whatever its clients make of the proxy variables.

The gateway is asked about each host that is not this machine. `direct` leaves the connection as it was. For
`gateway`, the name resolves to a stand-in address, and a connection to that becomes a CONNECT tunnel.
"""

import _socket
import errno
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# A retired range that leads nowhere, yet passes a tool's own check that an address is public.
_STAND_INS = "192.88.99."
_settings: "dict[str, str]" = {}
_stand_ins: "dict[str, str]" = {}
_names: "dict[str, str]" = {}
"""The name that each address, real or not, was looked up for."""


def _setting(name: str) -> str:
    """A forked worker gets new variables, and an agent may clear its own."""
    value = _settings[name] = os.environ.get(name) or _settings.get(name, "")
    return value


def _gateway() -> "tuple[str, int]":
    return "127.0.0.1", int(_setting("SOUNDSTAGE_PROXY").rpartition(":")[2])


def _request(method: str, scheme: str, host: str, port: int) -> bytes:
    from binascii import b2a_base64

    account = _setting("SOUNDSTAGE_PROXY").partition("//")[2].partition("@")[0]
    return (
        f"{method} {scheme}{f'[{host}]' if ':' in host else host}:{port} HTTP/1.0\r\nsoundstage-hook: 1\r\n"
        f"proxy-authorization: Basic {b2a_base64(account.encode(), newline=False).decode()}\r\n\r\n"
    ).encode()


def _ask(host: str, port: int) -> str:
    """Return `direct`, `gateway` or `refuse`."""
    link, answer = _socket.socket(), b""
    try:
        link.settimeout(None)
        link.connect(_gateway())
        link.sendall(_request("GET", "tcp://", host, port))
        for more in iter(lambda: link.recv(1024), b""):
            answer += more
    except OSError:
        return "refuse"
    finally:
        link.close()
    return answer.rpartition(b"\n")[2].decode() or "refuse"


def _outside(host: "Any") -> str:
    """Return a host's name as text, or "" if it is this machine."""
    name = host.decode("ascii", "replace") if isinstance(host, (bytes, bytearray)) else host
    if not isinstance(name, str):
        return ""
    name = name.lower().rstrip(".")
    is_loopback = name.replace("::ffff:", "").startswith("127.") and _is_address(name)
    if is_loopback or name in ("localhost", "::1", "::", "0.0.0.0", _socket.gethostname().lower()):
        return ""
    return "" if name.endswith(".localhost") else name if name.isascii() else name.encode("idna").decode()


def _is_address(host: str) -> bool:
    return ":" in host or host.replace(".", "").isdigit()


def _resolve(host: "Any", port: "Any") -> "Any":
    """Return what to look up in place of `host`."""
    name = _outside(host)
    if not name or _is_address(name):
        return host
    port = port.decode() if isinstance(port, bytes) else str(port or 0)
    way = _ask(name, int(port) if port.isdigit() else _socket.getservbyname(port))
    if way == "refuse":
        raise _socket.gaierror(_socket.EAI_NONAME, f"Soundstage does not let this trial reach {name}")
    if way == "direct":
        return host
    address = _stand_ins.setdefault(name, f"{_STAND_INS}{2 + len(_stand_ins) % 250}")
    _names[address] = name
    return address


def _remember(host: "Any", addresses: "Any") -> None:
    name = _outside(host)
    if name and not _is_address(name):
        _names.update((address, name) for address in addresses if _outside(address))


def _tunnel_for(sock: "Any", address: "Any") -> "tuple[str, int] | None":
    """Return the host and port to ask the gateway for, or None to connect as usual."""
    is_tcp = sock.family in (_socket.AF_INET, _socket.AF_INET6) and sock.type == _socket.SOCK_STREAM
    host = _outside(address[0]) if is_tcp and isinstance(address, tuple) and len(address) > 1 else ""
    if not host:
        return None
    target = _names.get(host, host), address[1]
    way = "gateway" if host.startswith(_STAND_INS) and host in _names else _ask(*target)
    if way == "refuse":
        raise ConnectionRefusedError(
            errno.ECONNREFUSED, f"Soundstage does not let this trial reach {target[0]}"
        )
    return None if way == "direct" else target


def _open_tunnel(sock: "Any", target: "tuple[str, int]") -> None:
    host, port = _gateway()
    timeout = sock.gettimeout()
    sock.settimeout(None)
    try:
        _socket.socket.connect(sock, (host if sock.family == _socket.AF_INET else "::ffff:" + host, port))
        _socket.socket.sendall(sock, _request("CONNECT", "", *target))
    finally:
        sock.settimeout(timeout)


def patch_socket(socket: "Any") -> None:
    real_getaddrinfo, real_gethostbyname = socket.getaddrinfo, socket.gethostbyname
    real_connect, real_connect_ex = socket.socket.connect, socket.socket.connect_ex

    def getaddrinfo(
        host: "Any", port: "Any", family: int = 0, type: int = 0, proto: int = 0, flags: int = 0
    ) -> "Any":
        stays = flags & (socket.AI_PASSIVE | socket.AI_NUMERICHOST)
        wanted = host if stays else _resolve(host, port)
        flags = flags if wanted is host else flags & ~socket.AI_ADDRCONFIG
        found = real_getaddrinfo(wanted, port, family, type, proto, flags)
        _remember(host, (each[4][0] for each in found))
        return found

    def gethostbyname(host: "Any") -> "Any":
        found = real_gethostbyname(_resolve(host, 0))
        _remember(host, [found])
        return found

    def connect(self: "Any", address: "Any") -> "Any":
        target = _tunnel_for(self, address)
        return _open_tunnel(self, target) if target else real_connect(self, address)

    def connect_ex(self: "Any", address: "Any") -> "Any":
        try:
            target = _tunnel_for(self, address)
        except ConnectionRefusedError:
            return errno.ECONNREFUSED
        if not target:
            return real_connect_ex(self, address)
        _open_tunnel(self, target)
        return 0

    socket.getaddrinfo, socket.gethostbyname = getaddrinfo, gethostbyname
    socket.socket.connect, socket.socket.connect_ex = connect, connect_ex


def patch_ssl(ssl: "Any") -> None:
    """Add the run's CA to every client context, also one with a CA file of its own."""
    context, load = ssl.SSLContext, ssl.SSLContext.load_verify_locations

    def load_verify_locations(
        self: "Any", cafile: "Any" = None, capath: "Any" = None, cadata: "Any" = None
    ) -> None:
        # Clients make a context for each proxy variable, and most are never used. Reading ours takes 20 ms.
        ours = os.path.join(os.path.dirname(_setting("SOUNDSTAGE_CA")), "certificates.pem")
        if cafile == ours and not capath and not cadata:
            self._soundstage_bundle = cafile
        else:
            load(self, cafile, capath, cadata)

    def trusting(wrap: "Any") -> "Any":
        def wrapper(self: "Any", *arguments: "Any", **keywords: "Any") -> "Any":
            bundle, authority = vars(self).get("_soundstage_bundle"), _setting("SOUNDSTAGE_CA")
            if bundle and os.path.exists(bundle):
                load(self, bundle)
                self._soundstage_bundle = None
            if vars(self).get("_soundstage_ca") != authority and os.path.exists(authority):
                load(self, authority)
                self._soundstage_ca = authority
            return wrap(self, *arguments, **keywords)

        return wrapper

    context.load_verify_locations = load_verify_locations
    context._wrap_socket, context._wrap_bio = trusting(context._wrap_socket), trusting(context._wrap_bio)


def patch_uvloop(uvloop: "Any") -> None:
    """It resolves and connects in native code, so outside hosts are handed to `socket`."""
    import socket

    loop = uvloop.Loop
    real_getaddrinfo, real_sock_connect = loop.getaddrinfo, loop.sock_connect
    real_create_connection = loop.create_connection

    async def getaddrinfo(self: "Any", host: "Any", port: "Any", **options: "Any") -> "Any":
        if not _outside(host):
            return await real_getaddrinfo(self, host, port, **options)
        return await self.run_in_executor(None, lambda: socket.getaddrinfo(host, port, **options))

    async def sock_connect(self: "Any", sock: "Any", address: "Any") -> "Any":
        target = _tunnel_for(sock, address)
        return _open_tunnel(sock, target) if target else await real_sock_connect(self, sock, address)

    async def create_connection(
        self: "Any", factory: "Any", host: "Any" = None, port: "Any" = None, **options: "Any"
    ) -> "Any":
        name = _outside(host)
        if not name or _ask(_names.get(name, name), int(port)) == "direct":
            return await real_create_connection(self, factory, host, port, **options)
        if options.get("ssl") and options.get("server_hostname") is None:
            options["server_hostname"] = host
        return await real_create_connection(
            self, factory, sock=socket.create_connection((host, port)), **options
        )

    loop.getaddrinfo, loop.sock_connect, loop.create_connection = getaddrinfo, sock_connect, create_connection


_setting("SOUNDSTAGE_PROXY")
_setting("SOUNDSTAGE_CA")
