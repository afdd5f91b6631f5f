"""What Stretto says of a Dask cluster that it cannot use. Every scheduler and worker here is the test's own."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import dask.config
import pytest
import yaml
from distributed import LocalCluster, Security
from services import LOOPBACK, TALKATIVE_DASK, line_with, running, scheduler, worker
from support import ROOT, write

from stretto import __version__
from stretto.base.errors import StrettoError
from stretto.services import connections
from stretto.services.cluster import local_cluster


@pytest.fixture(scope="module")
def secured():
    with local_cluster(gpu=False) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def stranger():
    return Security.temporary()


def refusal(address, **tls):
    settings = {f"distributed.comm.tls.{name.replace('client_', 'client.')}": value for name, value in tls.items()}
    with dask.config.set(settings), pytest.raises(StrettoError) as caught:
        connections.require_scheduler(address, needs_local_workers=False)
    return str(caught.value)


def settings_of(security):
    return {
        "ca_file": security.tls_ca_file,
        "client_cert": security.tls_client_cert,
        "client_key": security.tls_client_key,
    }


def test_the_right_certificate_is_let_in(secured):
    own = secured.security
    tls = {"ca-file": own.tls_ca_file, "client.cert": own.tls_client_cert, "client.key": own.tls_client_key}
    with dask.config.set({f"distributed.comm.tls.{name}": value for name, value in tls.items()}):
        connections.require_scheduler(secured.scheduler_address, needs_local_workers=True)
        assert connections.Cluster(secured.scheduler_address).cpu_slots() == 1


def test_each_fault_of_tls_is_named(secured, stranger, tmp_path):
    address, right, other = secured.scheduler_address, settings_of(secured.security), settings_of(stranger)
    write(tmp_path, {"words.pem": "no certificate"})
    faults = {
        "has no distributed.comm.tls.ca-file": {"ca_file": None},
        "has no distributed.comm.tls.client.cert": {"client_cert": None},
        "absent.pem: cannot be read": {"ca_file": str(tmp_path / "absent.pem")},
        "no private key": {"client_key": None},
        "are PEM": {"ca_file": str(tmp_path / "words.pem")},
        "key values mismatch": {"client_key": other["client_key"]},
        "min-version=1.1 is not supported": {"min_version": 1.1},
        "does not vouch for": other,
        "refuses the certificate": other | {"ca_file": right["ca_file"]},
    }
    for said, fault in faults.items():
        assert said in refusal(address, **right | fault)


def test_the_wrong_scheme_is_named(secured, monkeypatch):
    monkeypatch.setattr(connections, "_CONNECT_SECONDS", 0.5)
    plain_address = secured.scheduler_address.replace("tls:", "tcp:")
    assert f"If it uses TLS, write {secured.scheduler_address}." in refusal(plain_address)
    with dask.config.set({"distributed.comm.require-encryption": True}):
        assert f"Write {secured.scheduler_address}." in refusal(plain_address)
    quiet = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None, scheduler_kwargs=quiet) as plain:
        said = refusal(plain.scheduler_address.replace("tcp:", "tls:"), **settings_of(secured.security))
        assert f"If it has no TLS, write {plain.scheduler_address}." in said


@pytest.mark.slow
def test_a_scheduler_without_stretto_is_named(tmp_path):
    for each in Path(yaml.__file__).parents[1].iterdir():
        if "stretto" not in each.name:
            (tmp_path / each.name).symlink_to(each)
    command = (sys.executable, "-S", "-m", "dask", "scheduler", *LOOPBACK, "--port=0", "--no-dashboard")
    with running(*command, env=TALKATIVE_DASK | {"PYTHONPATH": str(tmp_path)}, cwd=tmp_path) as child:
        address = line_with(child, r"tcp://127\.0\.0\.1:\d+")
        assert f"The Dask scheduler at {address} does not have Stretto installed" in refusal(address)


@pytest.mark.slow
def test_a_worker_with_another_stretto_is_named(tmp_path):
    copy = shutil.copytree(ROOT / "src/stretto", tmp_path / "other/stretto", ignore=shutil.ignore_patterns("target"))
    write(copy, {"later.py": ""})
    with scheduler() as address, worker(address, "cpu", tmp_path / "home", ["env", f"PYTHONPATH={copy.parent}"]):
        said = rf"The Dask worker at tcp://\S+ has Stretto {__version__} \(sources \w+\), and this is {__version__} "
        assert re.match(said, refusal(address))


def test_with_tls_makes_its_folder_and_says_why_it_could_not_make_a_certificate(tmp_path):
    openssl = write(tmp_path, {"bin/openssl": "#!/bin/sh\necho no entropy >&2; exit 1"}) / "bin/openssl"
    openssl.chmod(0o755)
    command = [ROOT / "infra/with-tls.sh", tmp_path / "new/tls", "true"]
    done = subprocess.run(command, env={"PATH": f"{openssl.parent}:/usr/bin:/bin"}, capture_output=True, text=True)
    assert (done.returncode, "no entropy" in done.stderr, list((tmp_path / "new/tls").iterdir())) == (1, True, [])


def test_no_two_services_build_one_tag():
    services = yaml.safe_load((ROOT / "infra/compose.yaml").read_text())["services"]
    tags = [own.get("image", f"stretto-{name}") for name, own in services.items() if "build" in own]
    assert len(tags) == len(set(tags)) == 5
