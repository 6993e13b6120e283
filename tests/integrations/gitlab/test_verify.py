import time

import pytest
from pydantic import ValidationError

from tests.integrations.gitlab.builders import integration
from tests.stand_ins.gitlab import SIGNING_TOKEN


@pytest.fixture
def signed(server):
    server.signed = True
    server.open("Fix it")
    ((headers, body),) = server.sent
    return {name.lower(): value for name, value in headers.items()}, body


@pytest.mark.parametrize("setting", ["signing_token", "webhook_secret"])
def test_a_signing_token_works_under_either_name(signed, setting):
    headers, body = signed
    gitlab = integration(**{setting: SIGNING_TOKEN})
    assert gitlab.settings.can_receive
    assert gitlab.verify(headers, body)
    assert gitlab.verify(gitlab.sign(body, None), body)
    assert not gitlab.verify(headers, body + b" ")
    assert not gitlab.verify(headers | {"webhook-id": "another"}, body)


def test_one_of_several_signatures_is_enough(signed):
    headers, body = signed
    headers["webhook-signature"] = "v1,c3RhbGU= " + headers["webhook-signature"]
    assert integration(signing_token=SIGNING_TOKEN).verify(headers, body)


def test_an_old_signature_is_a_replay(signed, monkeypatch):
    later = time.time() + 400
    monkeypatch.setattr(time, "time", lambda: later)
    assert not integration(signing_token=SIGNING_TOKEN).verify(*signed)


@pytest.mark.parametrize("name", ["webhook-id", "webhook-timestamp", "webhook-signature"])
@pytest.mark.parametrize("value", ["", "\udcff", "9" * 400])
def test_a_malformed_header_fails_quietly(signed, name, value):
    headers, body = signed
    assert not integration(signing_token=SIGNING_TOKEN).verify(headers | {name: value}, body)


def test_the_secret_token_serves_only_where_there_is_no_signature(signed):
    headers, body = signed
    both = integration(signing_token=SIGNING_TOKEN, webhook_secret="plain")
    assert both.verify({"x-gitlab-token": "plain"}, body)
    assert not both.verify(headers | {"x-gitlab-token": "plain"}, body + b" ")
    assert integration(webhook_secret="plain").verify(headers | {"x-gitlab-token": "plain"}, body)


def test_without_secrets_nothing_is_received():
    gitlab = integration()
    assert (gitlab.settings.url, gitlab.settings.can_receive) == ("https://gitlab.com", False)
    assert not gitlab.verify({"x-gitlab-token": ""}, b"{}")


@pytest.mark.parametrize("token", ["plain", "whsec_", "whsec_not base64"])
def test_a_signing_token_must_hold_a_key(token):
    with pytest.raises(ValidationError, match="base64"):
        integration(signing_token=token)


def test_a_delivery_is_never_known_by_its_chain():
    gitlab = integration()
    assert gitlab.delivery_id({"idempotency-key": "a", "x-gitlab-event-uuid": "chain"}) == "a"
    assert gitlab.delivery_id({"webhook-id": "b"}) == "b"
    assert gitlab.delivery_id({"x-gitlab-event-uuid": "chain"}) is None
