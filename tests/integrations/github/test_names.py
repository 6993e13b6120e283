"""Settings, references and mentions."""

import subprocess
import sys
import time

import pytest
from pydantic import ValidationError

from tests.integrations.github.builders import github, issue, parse

KEY = "-----BEGIN RSA PRIVATE KEY-----\\nabc\\n-----END RSA PRIVATE KEY-----"
APP = {"app_id": 7, "private_key": KEY, "installation_id": "70"}


@pytest.mark.parametrize(
    ("site", "api"),
    [
        ("https://github.com", "https://api.github.com"),
        ("https://acme.ghe.com", "https://api.acme.ghe.com"),
        ("https://git.example.com", "https://git.example.com/api/v3"),
        ("http://localhost:4000", "http://localhost:4000"),
    ],
)
def test_the_url_may_be_the_sites_or_the_apis(site, api):
    for url in (site, api + "/"):
        settings = github(url=url).settings
        assert (settings.site_url, settings.api_url) == (site, api)


def test_an_app_can_call_and_its_key_may_be_on_one_line():
    settings = github(**APP).settings
    assert settings.can_call
    assert settings.private_key.get_secret_value().splitlines()[1] == "abc"
    assert not github().settings.can_call


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"app_id": 7}, "needs all"),
        (APP | {"token": "t"}, "not both"),
        (APP | {"private_key": "a.pem"}, "its path"),
    ],
)
def test_half_an_app_is_an_error(settings, advice):
    with pytest.raises(ValidationError, match=advice):
        github(**settings)


@pytest.mark.parametrize(
    ("text", "ref"),
    [
        ("#7", "acme/web#7"),
        (" Acme/My.API#007 ", "acme/my.api#7"),
        ("https://www.github.com/Acme/API/pull/7/files?w=1", "acme/api#7"),
        ("https://github.com.example.com/acme/api/issues/7", None),
        ("acme/..#7", None),
        ("acme/api#0", None),
        ("7", None),
    ],
)
def test_references(text, ref):
    assert github().reference(text, "acme/web") == ref


@pytest.mark.parametrize(
    ("text", "logins"),
    [
        ("@Api-Bot, (@octo_acme) and @api-bot.", ["api-bot", "octo_acme"]),
        ("@acme/team a@example.com https://example.com/@api `@api`\n\n> @api", []),
        ("@crew", ["crew[bot]"]),
        ("@other[bot]", ["other[bot]"]),
    ],
)
def test_mentions(text, logins):
    assert [account.name for account in github(account="crew[bot]").mentions(text)] == logins


@pytest.mark.parametrize("unit", ["@a", "@a-", "fixes ", "fixes #", "fix:", " ", "a/"])
def test_long_texts_are_scanned_quickly(unit):
    text = "fixes " + unit * 30_000 + "/"
    started = time.process_time()
    github().mentions(text)
    github().reference(text)
    parse("pull_request", "opened", pull_request=issue(body=text))
    assert time.process_time() - started < 1


def test_receiving_does_not_load_the_sdk():
    code = "import sys, integrations.github; sys.exit('github' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
