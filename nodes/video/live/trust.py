"""Which certificates FFmpeg accepts. Its wheels use GnuTLS on Linux, and the system's own TLS on macOS and Windows."""

import base64
import ssl
import sys
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import certifi
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding

from nodes.video.clip import VideoError

REMEDY = (
    "To trust a camera's own certificate, save it as a PEM file, from a browser or with "
    "`openssl s_client -connect HOST:PORT </dev/null | openssl x509 >camera.pem`, "
    + ("run `certutil -user -addstore Root camera.pem`, " if sys.platform == "win32" else "")
    + "and name it in the source's `certificate`, as with --set source.certificate=camera.pem"
)
_PORTS = {"https": 443, "rtsps": 322}


def tls_options(url: str, certificate: Path | None, timeout: float) -> dict[str, str]:
    """Options that verify the server against the PEM file, or else against the public authorities."""
    options = {"tls_verify": "1"}
    if certificate is None:
        if sys.platform == "linux":
            # GnuTLS would look where the wheel's builder kept its store.
            options["ca_file"] = ssl.get_default_verify_paths().cafile or certifi.where()
        return options
    trusted = _read(certificate)
    options["ca_file"] = str(certificate)
    if sys.platform == "darwin":
        # There FFmpeg opens it as a URL, and a stream may open no file.
        pem = b"".join(one.public_bytes(Encoding.PEM) for one in trusted)
        options["ca_file"] = f"data:application/x-pem-file;base64,{base64.b64encode(pem).decode()}"
    # A camera's own certificate seldom names its address, and need not: only the camera has the key.
    shown = _shown_by(url, timeout)
    if shown and shown in trusted and (name := _name_in(shown)):
        options["verifyhost"] = name
    return options


def _read(file: Path) -> list[x509.Certificate]:
    try:
        return x509.load_pem_x509_certificates(file.read_bytes())
    except OSError as error:
        raise VideoError(f"the certificate '{file}' cannot be read: {error.strerror}. Check the name.") from None
    except ValueError:
        raise VideoError(f"'{file}' holds no PEM certificate. {REMEDY}") from None


def _shown_by(url: str, timeout: float) -> x509.Certificate | None:
    """The server's certificate, unchecked, from a handshake after which nothing is sent."""
    with suppress(OSError, ValueError):
        parts = urlsplit(url)
        if parts.hostname and parts.scheme in _PORTS:
            pem = ssl.get_server_certificate((parts.hostname, parts.port or _PORTS[parts.scheme]), timeout=timeout)
            return x509.load_pem_x509_certificate(pem.encode())
    return None


def _name_in(certificate: x509.Certificate) -> str | None:
    try:
        others = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
        names = [*others.get_values_for_type(x509.DNSName), *others.get_values_for_type(x509.IPAddress)]
    except (x509.ExtensionNotFound, ValueError):
        names = []
    common = [name.value for name in certificate.subject.get_attributes_for_oid(x509.NameOID.COMMON_NAME)]
    return next(map(str, [*names, *common]), None)
