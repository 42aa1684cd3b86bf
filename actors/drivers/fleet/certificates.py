"""The fleet's own authority, and the certificates that it signs for members."""

import datetime
import os
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives import serialization as pem
from cryptography.hazmat.primitives.asymmetric import ec

_LIFE = datetime.timedelta(days=3650)
_CLOCK_SKEW = datetime.timedelta(days=1)


def make_authority(path: Path) -> None:
    key = ec.generate_private_key(ec.SECP256R1())
    name = _name(f"Duscode fleet {os.urandom(4).hex()}")
    own = _draft(name, name, key, authority=True).sign(key, hashes.SHA256())
    _write(path, key, own)


def issue(authority: Path, member: str, path: Path) -> None:
    """Writes the member's key, its certificate and the authority's certificate to a new file."""
    signer = pem.load_pem_private_key(authority.read_bytes(), None)
    assert isinstance(signer, ec.EllipticCurvePrivateKey)
    issuer = x509.load_pem_x509_certificate(authority.read_bytes())
    key = ec.generate_private_key(ec.SECP256R1())
    own = _draft(_name(member), issuer.subject, key, authority=False).sign(signer, hashes.SHA256())
    _write(path, key, own, issuer)


def member_name(certificate: Path) -> str:
    subject = x509.load_pem_x509_certificate(certificate.read_bytes()).subject
    return str(subject.get_attributes_for_oid(x509.NameOID.COMMON_NAME)[0].value)


def _name(text: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, text)])


def _draft(
    subject: x509.Name, issuer: x509.Name, key: ec.EllipticCurvePrivateKey, *, authority: bool
) -> x509.CertificateBuilder:
    now = datetime.datetime.now(datetime.UTC)
    draft = x509.CertificateBuilder(
        issuer,
        subject,
        key.public_key(),
        x509.random_serial_number(),
        now - _CLOCK_SKEW,
        now + _LIFE,
    )
    return draft.add_extension(x509.BasicConstraints(authority, 0 if authority else None), True)


def _write(path: Path, key: ec.EllipticCurvePrivateKey, *certificates: x509.Certificate) -> None:
    parts = [key.private_bytes(pem.Encoding.PEM, pem.PrivateFormat.PKCS8, pem.NoEncryption())]
    parts += [certificate.public_bytes(pem.Encoding.PEM) for certificate in certificates]
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(b"".join(parts))
