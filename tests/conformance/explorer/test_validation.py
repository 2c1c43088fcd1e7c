"""The model, the JSON Schemas and the explorer's values agree on what a valid request is."""

import msgspec
import pytest

from conformance.explorer.moves.values import illegal_members
from conformance.protocol import commands, requests
from conformance.protocol.advertised import Advertised
from conformance.protocol.model.validation import IN_REGISTRATION, faults
from conformance.reports.schemas.requests import shape_of
from tests.conformance.support import ALL_ADVERTISED

CAPS = {"session_name": 64, "model": 128, "human_label": 128, "brigade_version": 64, "sync_peer": 256}


def certain(advertised, **members):
    found = faults(advertised, requests.REGISTER, commands.register(**members).document)
    return [fault.details.get("field") for fault in found if fault.certain]


def fits_the_schema(**members):
    try:
        msgspec.convert(commands.register(**members).document, shape_of(requests.REGISTER))
    except msgspec.ValidationError:
        return False
    return True


@pytest.mark.parametrize(("member", "cap"), CAPS.items())
def test_a_cap_is_the_same_in_both(member, cap):
    at, over = {member: "é" * cap}, {member: "é" * (cap + 1)}

    assert (certain(ALL_ADVERTISED, **at), fits_the_schema(**at)) == ([], True)
    assert (certain(ALL_ADVERTISED, **over), fits_the_schema(**over)) == ([member], False)


def test_without_its_capability_a_member_may_go_unchecked_but_for_the_description():
    too_long = dict.fromkeys(["sync_peer", "human_label", "session_description"], "x" * 300)

    assert certain(Advertised(), **too_long) == ["session_description"]


def test_each_value_that_the_explorer_takes_for_illegal_has_one_fault():
    illegal = list(illegal_members(ALL_ADVERTISED, IN_REGISTRATION))

    assert {"brigade_version", "sync_peer"} <= {name for members in illegal for name in members}
    assert {len(certain(ALL_ADVERTISED, **members)) for members in illegal} == {1}


def test_a_fault_inside_an_object_is_named_by_its_path():
    assert certain(ALL_ADVERTISED, resume={}) == ["resume.session_id"]
