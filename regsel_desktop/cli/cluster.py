"""The flags that send a command's work to a cluster."""

import argparse

from regsel_desktop.messages import Refusal
from regsel_desktop.progress import Progress


def add_cluster_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("running on a Dask cluster, which receives the data and must be trusted")
    group.add_argument("--scheduler", metavar="ADDRESS", help="tcp://HOST:PORT or tls://HOST:PORT")
    group.add_argument("--tls-ca-file", default="", metavar="FILE", help="the certificate of the cluster's authority")
    group.add_argument("--tls-cert", default="", metavar="FILE", help="your certificate")
    group.add_argument("--tls-key", default="", metavar="FILE", help="your private key, unless --tls-cert holds it")


def use_cluster(given: argparse.Namespace, progress: Progress) -> None:
    if "scheduler" not in given:
        return
    files = given.tls_ca_file, given.tls_cert, given.tls_key
    if given.scheduler is not None:
        from regsel_desktop.engine.cluster import scheduler_at  # other commands start faster without ssl

        progress.scheduler = scheduler_at(given.scheduler, *files)
    elif any(files):
        raise Refusal("The TLS files are for a cluster. Give its address with --scheduler tls://HOST:PORT.")
