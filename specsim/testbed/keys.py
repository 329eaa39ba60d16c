"""Randomness from the operating system, and the certificates of one deployment."""

import os
import ssl
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from hashlib import blake2b
from pathlib import Path

import numpy as np
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from randomgen import ChaCha

from specsim.core.streams import Streams

AUTHORITY, IDENTITY = "authority.pem", "identity.pem"
# A board without a clock starts in 1970, and the last date stands for "never" in RFC 5280.
_ALWAYS = datetime(1970, 1, 1, tzinfo=UTC), datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC)


@dataclass(frozen=True)
class SecretStreams(Streams):
    """Streams of ChaCha20, under a key from the operating system. No seed has a part in them."""

    seed: int = 0
    run: int = 0
    key: bytes = field(default_factory=lambda: os.urandom(32), repr=False)

    def generator(self, *purpose: str | int) -> np.random.Generator:
        name = "\0".join(map(str, (self.selection, *purpose)))
        key = blake2b(name.encode(), key=self.key, digest_size=32).digest()
        return np.random.Generator(ChaCha(key=int.from_bytes(key), rounds=20))

    def byte_source(self, *purpose: str) -> Callable[[int], bytes]:
        return self.generator(*purpose).bytes


def certify(nodes: Iterable[str]) -> dict[str, dict[str, bytes]]:
    """Each node's two files. The authority's key is not kept, so nobody can add a node later."""
    signer, issuer = Ed25519PrivateKey.generate(), f"specsim {os.urandom(8).hex()}"

    def named(name: str) -> x509.Name:
        return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])

    def certificate(name: str, key: Ed25519PrivateKey) -> bytes:
        serial = x509.random_serial_number()
        draft = x509.CertificateBuilder(
            named(issuer), named(name), key.public_key(), serial, *_ALWAYS
        )
        draft = draft.add_extension(x509.BasicConstraints(key is signer, None), critical=True)
        draft = draft.add_extension(
            x509.SubjectAlternativeName([x509.DNSName(name)]), critical=False
        )
        return draft.sign(signer, None).public_bytes(Encoding.PEM)

    authority, files = certificate(issuer, signer), {}
    for node in nodes:
        key = Ed25519PrivateKey.generate()
        private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        files[node] = {AUTHORITY: authority, IDENTITY: private + certificate(node, key)}
    return files


def write_private(folder: Path, files: dict[str, bytes]) -> None:
    """A new folder of files that only their owner can ever have read."""
    folder.mkdir(mode=0o700)
    for name, content in files.items():
        (folder / name).touch(mode=0o600)
        (folder / name).write_bytes(content)


def tls_context(folder: Path, *, server: bool) -> ssl.SSLContext:
    """TLS 1.3, in which both ends show a certificate of this deployment's authority."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER if server else ssl.PROTOCOL_TLS_CLIENT)
    context.minimum_version = ssl.TLSVersion.TLSv1_3
    context.verify_mode = ssl.CERT_REQUIRED
    context.load_verify_locations(folder / AUTHORITY)
    context.load_cert_chain(folder / IDENTITY)
    if server:
        context.num_tickets = 0
    return context
