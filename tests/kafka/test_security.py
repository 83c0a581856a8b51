"""Against a listener that requires TLS and a password."""

import pytest
import trustme
from cryptography.hazmat.primitives import serialization
from kafka.admin import ScramMechanism, UserScramCredentialUpsertion

from streamproc.kafka.cluster import admin
from streamproc.settings import Settings
from tools.broker import Broker, free_port
from tools.deployment import Deployment

PASSWORD = "a-secret-for-no-log"
LOGIN = "org.apache.kafka.common.security.{} required {};"


@pytest.fixture(scope="module")
def secure(java, tmp_path_factory):
    folder, authority, port = tmp_path_factory.mktemp("secure"), trustme.CA(), free_port()
    certificate = authority.issue_cert("localhost")
    key = serialization.load_pem_private_key(certificate.private_key_pem.bytes(), None)
    pkcs8 = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    (folder / "broker.pem").write_bytes(pkcs8 + certificate.cert_chain_pems[0].bytes())
    authority.cert_pem.write_to_path(folder / "ca.pem")
    overrides = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": str(folder / "broker.pem"),
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512",
        "listener.name.sasl_ssl.plain.sasl.jaas.config": LOGIN.format(
            "plain.PlainLoginModule", f'user_desk="{PASSWORD}"'
        ),
        "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": LOGIN.format("scram.ScramLoginModule", ""),
    }
    with (
        (folder / "log").open("wb") as log,
        Broker(folder, 0, log, [f"SASL_SSL://localhost:{port}"], overrides) as broker,
    ):
        with admin(Settings.read(broker=broker.address)) as client:
            user = UserScramCredentialUpsertion("desk", ScramMechanism.SCRAM_SHA_512, PASSWORD)
            client.alter_user_scram_credentials([user])
        yield {
            "broker": f"localhost:{port}",
            "tls_ca": folder / "ca.pem",
            "sasl_username": "desk",
            "sasl_password": PASSWORD,
        }


@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-512"])
def test_every_client_logs_in(secure, rehearsal, tmp_path, mechanism):
    with Deployment(folder=tmp_path, hot_size=30, sasl_mechanism=mechanism, **secure) as deployment:
        deployment.run("publish", rehearsal.dump)
        worker = deployment.start_worker()
        rehearsal.check(deployment)
        assert PASSWORD not in deployment.log(worker)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda _: {"sasl_password": PASSWORD + "?"}, "Authentication"),
        (lambda _: {"tls_ca": ""}, "certificate verify failed"),
        (
            lambda given: {"broker": given["broker"].replace("localhost", "127.0.0.1")},
            "certificate verify failed",
        ),
    ],
    ids=["password", "authority", "name"],
)
def test_a_wrong_password_or_certificate_is_refused(secure, tmp_path, change, cause):
    done = Deployment(folder=tmp_path, **secure | change(secure)).run("topics", check=False)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert cause in done.stderr
    assert PASSWORD not in done.stderr
