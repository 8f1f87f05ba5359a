"""Accept a box's key or certificate where ssh would, and refuse any other with a remedy."""

from __future__ import annotations

import base64
import os
import shlex
import socket
import tempfile
import time
from pathlib import Path
from typing import Any

import paramiko
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from paramiko.pkey import PublicBlob

from ..model import BoxError
from . import known_hosts
from .config import Target, output_of
from .known_hosts import AUTHORITY, PLAIN, REVOKED, Line

CERTIFICATE = "-cert-v01@openssh.com"  # ends the name of each kind of certificate


class HostKeys(paramiko.MissingHostKeyPolicy):
    """Paramiko is given no known key, so it asks here about every one."""

    def __init__(self, target: Target) -> None:
        self._target = target
        self._lines = known_hosts.lines(target, known_hosts.BEFORE_THE_KEY)

    def transport(self, sock: socket.socket, **options: Any) -> paramiko.Transport:
        """Ask the server for a kind of key that we know, or a known host would look like a changed one."""
        transport = paramiko.Transport(sock, **options)
        known = {line.kind for line in self._lines if line.marker == PLAIN}
        known |= {"rsa-sha2-512", "rsa-sha2-256"} if "ssh-rsa" in known else set()
        security = transport.get_security_options()
        kinds = sorted(security.key_types, key=lambda kind: kind not in known)
        if any(line.marker == AUTHORITY for line in self._lines):
            kinds = [kind + CERTIFICATE for kind in kinds] + kinds
        security.key_types = kinds
        return transport

    def missing_host_key(self, client: paramiko.SSHClient, hostname: str, key: paramiko.PKey) -> None:
        lines = self._lines
        if self._target.get("knownhostscommand"):
            tokens = {"I": "HOSTNAME", "t": key.get_name(), "f": key.fingerprint, "K": key.get_base64()}
            lines = known_hosts.lines(self._target, tokens)
        if fault := self._fault(key, lines):
            raise BoxError(
                "ssh:host-key", f"the host key of {self._target.known_as} ({key.fingerprint}) {fault}"
            )

    def _fault(self, key: paramiko.PKey, lines: list[Line]) -> str | None:
        """A key whose certificate is no good may still be known by itself."""
        markers = {line.marker for line in lines if line.key == key.get_base64()}
        certificate = certificate_in(key.public_blob)
        signer = in_base64(certificate.signature_key()) if certificate else None
        of_signer = {line.marker for line in lines if line.key == signer}
        if REVOKED in markers | of_signer or self._is_listed_as_revoked(key):
            return "is revoked; give the box a new key"
        if PLAIN in markers:
            return None
        if certificate and signer and AUTHORITY in of_signer:
            flaw = self._flaw(certificate, signer)
            return flaw and f"has a certificate that {flaw}; have the authority sign the box's key again"
        return self._remedy(key, lines)

    def _flaw(self, certificate: serialization.SSHCertificate, signer: str) -> str | None:
        try:
            certificate.verify_cert_signature()
        except (InvalidSignature, ValueError):
            return "its authority did not sign"
        # The signature, which starts with its algorithm's name, follows the signer's key.
        signature = base64.b64decode(certificate.public_bytes().split()[1]).rpartition(
            base64.b64decode(signer)
        )
        algorithm = paramiko.Message(paramiko.Message(signature[2]).get_binary()).get_text()
        names = [name.decode(errors="replace") for name in certificate.valid_principals]
        if algorithm not in self._target.get("casignaturealgorithms", algorithm).split(","):
            return f"is signed with {algorithm}, which CASignatureAlgorithms leaves out"
        if certificate.type != serialization.SSHCertificateType.HOST or certificate.critical_options:
            return "is not a plain host certificate"
        if not certificate.valid_after <= time.time() < certificate.valid_before:
            return "has expired, or is not yet valid"
        if names and self._target.principal not in names:
            return f"is for {', '.join(names)}, and not for {self._target.principal}"
        return None

    def _is_listed_as_revoked(self, key: paramiko.PKey) -> bool:
        """`RevokedHostKeys` is a list of keys, or a KRL. Like ssh, we refuse every key if it cannot be read."""
        if not self._target.get("revokedhostkeys"):
            return False
        path = self._target.paths("revokedhostkeys")[0]
        try:
            listed = Path(path).read_bytes()
        except OSError as error:
            raise BoxError("ssh:config", f"cannot read RevokedHostKeys {path}: {error.strerror}") from None
        blob = key.public_blob
        if not listed.startswith(b"SSHKRL"):
            certificate = certificate_in(blob)
            keys = [key.get_base64(), *([in_base64(certificate.signature_key())] if certificate else ())]
            return any(each.encode() in listed.split() for each in keys)
        line = _as_line(blob) if blob else f"{key.get_name()} {key.get_base64()}"
        with tempfile.NamedTemporaryFile("w") as shown:
            print(line, file=shown, flush=True)
            return output_of("ssh-keygen", "-Q", "-f", path, shown.name).returncode != 0

    def _remedy(self, key: paramiko.PKey, lines: list[Line]) -> str:
        """Its command adds the very key that was compared, and asks nothing, so it works under BatchMode too."""
        name = self._target.known_as
        stale = [line for line in lines if line.marker == PLAIN and line.host == name]
        state = "has changed" if stale else "is unknown"
        if not stale and any(line.marker == AUTHORITY for line in lines):
            state = "is not signed by a known authority"
        file = next((path for path in known_hosts.files_of(self._target, "user") if path != os.devnull), None)
        if not file:
            return f"{state}, and UserKnownHostsFile names no file to keep it in; name one in the ssh config"
        files = sorted({line.file for line in stale if line.file and os.access(line.file, os.W_OK)})
        steps = [shlex.join(["ssh-keygen", "-R", name, "-f", each]) for each in files]
        if not os.path.isdir(folder := os.path.dirname(os.path.abspath(file))):
            steps.append(shlex.join(["mkdir", "-p", "-m", "700", folder]))
        line = f"{name} {key.get_name()} {key.get_base64()}"
        steps.append(f"printf '\\n%s\\n' {shlex.quote(line)} >> {shlex.quote(file)}")
        compare = "compare it with what ssh-keygen -lf prints for the box's keys in /etc/ssh"
        return f"{state}; {compare}, and only if one agrees run `{' && '.join(steps)}`"


def certificate_in(blob: PublicBlob | None) -> serialization.SSHCertificate | None:
    if not blob:
        return None
    try:
        loaded = serialization.load_ssh_public_identity(_as_line(blob).encode())
    except (ValueError, UnsupportedAlgorithm):
        return None
    return loaded if isinstance(loaded, serialization.SSHCertificate) else None


def _as_line(blob: PublicBlob) -> str:
    return f"{blob.key_type} {base64.b64encode(blob.key_blob).decode()}"


def in_base64(key: serialization.SSHCertPublicKeyTypes) -> str:
    line = key.public_bytes(serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH)
    return line.split()[1].decode()
