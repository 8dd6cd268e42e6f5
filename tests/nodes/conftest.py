import ipaddress
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, load_pem_private_key


@pytest.fixture
def issue(tmp_path_factory):
    def issue(host=None, by=None, days=1):
        """A PEM file of a key and its certificate. With no host it is an authority, which has only a common name."""
        key = ec.generate_private_key(ec.SECP256R1())
        now = datetime.now(UTC)
        name = x509.Name.from_rfc4514_string(f"CN={'device' if host else 'authority'}")
        issuer = x509.load_pem_x509_certificate(by.read_bytes()).subject if by else name
        span = now - timedelta(9), now + timedelta(days)
        builder = x509.CertificateBuilder(issuer, name, key.public_key(), x509.random_serial_number(), *span)
        builder = builder.add_extension(x509.BasicConstraints(not host, None), True)
        if host:
            other = x509.IPAddress(ipaddress.ip_address(host)) if host[0].isdigit() else x509.DNSName(host)
            builder = builder.add_extension(x509.SubjectAlternativeName([other]), False)
        signed = builder.sign(load_pem_private_key(by.read_bytes(), None) if by else key, hashes.SHA256())
        file = tmp_path_factory.mktemp("tls") / "both.pem"
        secret = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        file.write_bytes(signed.public_bytes(Encoding.PEM) + secret)
        return file

    return issue
