"""Check what the user says about a scheduler, before any connection."""

import re
import ssl
from pathlib import Path

from regsel_desktop.messages import Refusal
from regsel_desktop.progress import Scheduler

ADDRESS = re.compile(r"(?P<scheme>tcp|tls)://([\w.-]+|\[[0-9A-Fa-f:.]+\]):(?P<port>\d{1,5})", re.ASCII)


def scheduler_at(address: str, authority: str = "", certificate: str = "", key: str = "") -> Scheduler:
    """The checked scheduler. The last three are paths; the key may be left out if the certificate's file holds it."""
    address = address.strip()
    parts = ADDRESS.fullmatch(address)
    if not parts or not 0 < int(parts["port"]) < 1 << 16:
        raise Refusal(f"A scheduler's address has the form tcp://HOST:PORT or tls://HOST:PORT, unlike '{address}'.")
    if parts["scheme"] == "tcp":
        if authority or certificate or key:
            raise Refusal("A tcp:// address is not encrypted and uses no TLS files. Use tls://, or give no files.")
        return Scheduler(address)
    if not authority or not certificate:
        raise Refusal("A tls:// address needs the certificate of the cluster's authority (CA), and your own.")
    paths = [str(Path(name).expanduser().absolute()) for name in (authority, certificate, key or certificate)]
    _check_files(*paths)
    return Scheduler(address, *paths)


def _check_files(authority: str, certificate: str, key: str) -> None:
    for name in (authority, certificate, key):
        if not Path(name).is_file():
            raise Refusal(f"The TLS file {name} does not exist.")
    try:
        context = ssl.create_default_context(cafile=authority)
    except OSError as error:
        raise Refusal(f"{authority} cannot be read as a certificate in PEM format.") from error
    try:
        context.load_cert_chain(certificate, key, password="")  # or else OpenSSL would ask on the terminal
    except OSError as error:
        raise Refusal(
            f"The certificate in {certificate} and the key in {key} cannot be used. "
            "They must be a pair in PEM format, with no passphrase."
        ) from error
