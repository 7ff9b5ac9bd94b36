"""The guard as a pure function: nothing here opens a connection."""

import pytest
from pydantic import ValidationError

from baitwatch.addresses import AddressGuard
from baitwatch.settings.fetch import FetchSettings

NOT_PUBLIC = """0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.1 169.254.1.1 172.16.0.1 192.0.0.8 192.168.1.1
    198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 ::ffff:10.0.0.1 ::10.0.0.1
    ::ffff:0:10.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 2002:a00:1:: 2001::1 2001:db8::1 fc00::1
    fe80::1%eth0 fec0::1 ff0e::1"""


@pytest.mark.parametrize("address", NOT_PUBLIC.split())
def test_refused(address):
    assert not AddressGuard([]).permits(address)


@pytest.mark.parametrize("address", ["93.0.0.1", "2a00::1", "::ffff:93.0.0.1", "64:ff9b::93.0.0.1"])
def test_public(address):
    assert AddressGuard([]).permits(address)


def test_allowing_opens_no_more_than_it_names():
    guard = AddressGuard(
        FetchSettings(allow_hosts=["10.1.0.0/16", "[::1]", "News.lan"]).allow_hosts
    )
    assert all(map(guard.permits, ["10.1.9.9", "::1"]))
    assert not guard.permits("10.2.0.1")
    assert guard.trusts_name("news.lan.")
    assert not guard.trusts_name("news.lan.example")


@pytest.mark.parametrize("entry", ["http://news.lan", "news.lan:80", "10.0.0.0/33", "10.1", ""])
def test_mistaken_entry_names_the_fix(entry):
    with pytest.raises(ValidationError, match="no scheme, port or path"):
        FetchSettings(allow_hosts=[entry])
